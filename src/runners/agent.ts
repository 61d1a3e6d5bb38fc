import { parseJsonEventStream } from "ai";
import * as z from "zod";
import { chunkSchema } from "../core/chunk-schema.ts";
import { describeIssues } from "../core/parse.ts";
import { INCOMPLETE } from "../core/rules/output.ts";
import type { Chunk } from "../core/types.ts";
import { AguiReader, aguiEventSchema } from "./agent-agui-events.ts";
import { aguiRequest } from "./agent-agui-request.ts";
import { providerFailure, RunFailure } from "./failures.ts";
import { causeOf } from "./log.ts";
import type { Reply, ReplyTurn } from "./turn.ts";

export interface AgentOptions<Env = unknown, State = unknown> {
  /** The endpoint that the agent's own front end would call. */
  url: string;
  /** What it answers in: the AI SDK's UI message stream (the default), or AG-UI events. */
  protocol?: "ai-sdk" | "ag-ui";
  /** Sent with each request. Use a function to tell the agent who `turn.user` is. */
  headers?:
    | Record<string, string>
    | ((turn: ReplyTurn<Env, State>) => Record<string, string> | Promise<Record<string, string>>);
}

const optionsSchema = z.strictObject({
  url: z.url({ protocol: /^https?$/ }),
  protocol: z.enum(["ai-sdk", "ag-ui"]).optional(),
  headers: z.union([z.record(z.string(), z.string()), z.instanceof(Function)]).optional(),
});

/** Makes an existing HTTP agent the reply. It runs its tools unasked, so each is an effect (E1). */
export function agentReply<Env = unknown, State = unknown>(
  options: AgentOptions<Env, State>,
): Reply<Env, State> {
  const { error } = optionsSchema.safeParse(options);
  if (error) throw new TypeError(`agentReply: ${describeIssues(error)}`);
  const { url, protocol = "ai-sdk", headers = {} } = options;

  async function* reply(turn: ReplyTurn<Env, State>): AsyncGenerator<Chunk> {
    const given = typeof headers === "function" ? await headers(turn) : headers;
    const ask: Ask = (body) => post(url, given, body, turn.signal);
    yield* (protocol === "ag-ui" ? aguiChunks : aiSdkChunks)(turn as ReplyTurn, ask);
  }
  return Object.assign(reply, { actsUnasked: true });
}

type Ask = (body: object) => Promise<ReadableStream<Uint8Array>>;

/** A route that writes its own chunks may send no `start`, and then owes no `finish`. */
async function* aiSdkChunks(turn: ReplyTurn, ask: Ask): AsyncGenerator<Chunk> {
  const resumes = turn.messages.at(-1)?.id === turn.messageId;
  const body = await ask({
    ...fieldsOf(turn.metadata),
    id: turn.sessionId,
    // An interruption can leave a text part empty, and some providers refuse a prompt for that.
    messages: turn.messages.map((message) => ({
      ...message,
      parts: message.parts.filter((part) => part.type !== "text" || part.text.trim() !== ""),
    })),
    trigger: "submit-message",
    messageId: resumes ? turn.messageId : undefined,
  });
  let silent = true;
  for await (const chunk of eventsOf(body, chunkSchema)) {
    silent = false;
    yield chunk;
  }
  if (silent) throw new RunFailure(INCOMPLETE);
}

async function* aguiChunks(turn: ReplyTurn, ask: Ask): AsyncGenerator<Chunk> {
  const reader = new AguiReader(turn);
  const body = await ask(aguiRequest(turn, fieldsOf(turn.metadata)));
  for await (const event of eventsOf(body, aguiEventSchema)) {
    yield* reader.read(event);
    if (event.type === "RUN_FINISHED") return;
  }
  throw new RunFailure(INCOMPLETE);
}

function fieldsOf(metadata: unknown): Record<string, unknown> {
  return z.record(z.string(), z.unknown()).catch({}).parse(metadata);
}

async function post(
  url: string,
  given: Record<string, string>,
  body: object,
  signal: AbortSignal,
): Promise<ReadableStream<Uint8Array>> {
  const headers = new Headers(given);
  headers.set("Content-Type", "application/json");
  headers.set("Accept", "text/event-stream");
  const request = { method: "POST", headers, body: JSON.stringify(body), signal };
  const response = await fetch(url, request).catch((error: unknown) => {
    const message = "The agent could not be reached.";
    throw new RunFailure({ code: "provider_error", message, cause: causeOf(error) });
  });
  if (!response.ok) throw await refusalOf(response, Object.values(given));
  if (!response.body) throw new RunFailure(INCOMPLETE);
  return response.body;
}

/** Readers get the start of the body, as the agent's own client would. It may quote a message, so the log does not. */
async function refusalOf({ status, body }: Response, headerValues: string[]): Promise<RunFailure> {
  const first = await body
    ?.pipeThrough(new TextDecoderStream())
    .getReader()
    .read()
    .catch(() => {});
  const cause = `The agent answered with status ${status}.`;
  const secrets = headerValues.flatMap((value) => value.match(/\S{8,}/g) ?? []);
  const message = `${cause} ${first?.value ?? ""}`.trim();
  return new RunFailure({ ...providerFailure({ statusCode: status, message }, secrets), cause });
}

async function* eventsOf<T>(
  stream: ReadableStream<Uint8Array>,
  schema: z.ZodType<T>,
): AsyncGenerator<T> {
  try {
    for await (const parsed of parseJsonEventStream({ stream, schema })) {
      if (!parsed.success) {
        const message = "The agent sent an event that its protocol does not allow.";
        const { cause } = parsed.error;
        const issues = cause instanceof z.ZodError ? describeIssues(cause) : "It is not JSON.";
        throw new RunFailure({ code: "provider_error", message, cause: `${message} ${issues}` });
      }
      yield parsed.value;
    }
  } catch (error) {
    if (error instanceof RunFailure) throw error;
    throw new RunFailure({ ...INCOMPLETE, cause: causeOf(error) });
  }
}
