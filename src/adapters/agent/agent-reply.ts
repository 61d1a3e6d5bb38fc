import * as z from "zod";
import { checkOptions } from "../../core/protocol/parse.ts";
import { INCOMPLETE } from "../../core/protocol/reports.ts";
import type { Chunk } from "../../core/protocol/types.ts";
import { providerFailure, RunFailure } from "../../runners/failures.ts";
import { chooseFetcher, type Fetcher } from "../../runners/fetcher.ts";
import { retryAfterMsOf } from "../../runners/provider-errors.ts";
import type { Reply, ReplyTurn } from "../../runners/turn.ts";
import { causeOf } from "../../system/log.ts";
import { aguiChunks } from "../ag-ui/agent.ts";
import { aiSdkChunks } from "../ai-sdk/agent.ts";
import type { Ask } from "./exchange.ts";

export interface AgentOptions<Env = unknown, State = unknown> {
  /** The endpoint that the agent's own front end would call. */
  url: string;
  /** What it answers in: the AI SDK's UI message stream (the default), or AG-UI events. */
  protocol?: "ai-sdk" | "ag-ui";
  /** Sent with each request. Use a function to tell the agent who `turn.user` is. */
  headers?:
    | Record<string, string>
    | ((turn: ReplyTurn<Env, State>) => Record<string, string> | Promise<Record<string, string>>);
  /**
   * Gives what to make the request with, such as a service binding: `(env) => env.AGENT`. The global
   * `fetch` cannot reach a Worker on the same zone or `workers.dev` subdomain.
   */
  fetcher?: (env: Env) => Fetcher;
}

const optionsSchema = z.strictObject({
  url: z.url({ protocol: /^https?$/ }),
  protocol: z.enum(["ai-sdk", "ag-ui"]).optional(),
  headers: z.union([z.record(z.string(), z.string()), z.instanceof(Function)]).optional(),
  fetcher: z.instanceof(Function).optional(),
});

/**
 * Makes an existing HTTP agent the reply. It runs its tools without announcing them, so each is
 * an effect (E1).
 */
export function agentReply<Env = unknown, State = unknown>(
  options: AgentOptions<Env, State>,
): Reply<Env, State> {
  checkOptions("agentReply", optionsSchema, options);
  const { url, protocol = "ai-sdk", headers = {}, fetcher } = options;

  async function* reply(turn: ReplyTurn<Env, State>): AsyncGenerator<Chunk> {
    const given = typeof headers === "function" ? await headers(turn) : headers;
    const through = chooseFetcher("agentReply", fetcher, turn.env);
    const ask: Ask = (body) => post(through, url, given, body, turn.signal);
    yield* (protocol === "ag-ui" ? aguiChunks : aiSdkChunks)(turn as ReplyTurn, ask);
  }
  return Object.assign(reply, { actsUnasked: true });
}

async function post(
  through: Fetcher,
  url: string,
  given: Record<string, string>,
  body: object,
  signal: AbortSignal,
): Promise<ReadableStream<Uint8Array>> {
  const headers = new Headers(given);
  headers.set("Content-Type", "application/json");
  headers.set("Accept", "text/event-stream");
  const request = { method: "POST", headers, body: JSON.stringify(body), signal };
  const response = await through.fetch(url, request).catch((error: unknown) => {
    const message = "The agent could not be reached.";
    throw new RunFailure({ code: "provider_error", message, cause: causeOf(error) });
  });
  if (!response.ok) throw await refusalOf(response, Object.values(given));
  if (!response.body) throw new RunFailure(INCOMPLETE);
  return response.body;
}

/** Readers get the start of the body, as the agent's own client would. It may quote a message, so the log does not. */
async function refusalOf(
  { status, body, headers }: Response,
  headerValues: string[],
): Promise<RunFailure> {
  const first = await body
    ?.pipeThrough(new TextDecoderStream())
    .getReader()
    .read()
    .catch(() => {});
  const cause = `The agent answered with status ${status}.`;
  const secrets = headerValues.flatMap((value) => value.match(/\S{8,}/g) ?? []);
  const message = `${cause} ${first?.value ?? ""}`.trim();
  const failure = { ...providerFailure({ statusCode: status, message }, secrets), cause };
  // With these two statuses the agent has turned the request down, so it cannot have acted on it (R10).
  const temporary = (status === 429 || status === 503) && !failure.promptRefused;
  return new RunFailure({
    ...failure,
    temporary,
    retryAfterMs: retryAfterMsOf(Object.fromEntries(headers)),
  });
}
