import * as z from "zod";
import { refuse } from "../../core/protocol/errors.ts";
import { idSchema } from "../../core/protocol/fields.ts";
import { parse } from "../../core/protocol/parse.ts";
import type { Api } from "../../routes/api.ts";
import { streamEvents } from "../../routes/event-stream.ts";
import { logOf } from "../../runners/log.ts";
import {
  type CallAnswer,
  Conversation,
  readUpload,
  uploaded,
} from "../conversation/conversation.ts";
import { follow, TURN_HEADER } from "../conversation/follow.ts";
import { EventWriter, type Held } from "./write-events.ts";
import { AGUI_VERSION } from "./write-request.ts";

const messageSchema = z.object({
  id: z.string(),
  role: z.string(),
  content: z.unknown().optional(),
  toolCalls: z
    .array(z.object({ id: z.string(), function: z.object({ arguments: z.string() }) }))
    .nullish(),
  toolCallId: z.string().nullish(),
  error: z.string().nullish(),
});

/** What `HttpAgent` sends. Its `state` is not taken: the session owns that, as it does history. */
export const aguiSchema = z.object({
  threadId: idSchema,
  runId: z.string(),
  messages: z.array(messageSchema),
  tools: z.array(z.unknown()).nullish(),
  context: z.array(z.unknown()).nullish(),
  forwardedProps: z.unknown().optional(),
  resume: z
    .array(
      z.object({
        interruptId: z.string(),
        status: z.enum(["resolved", "cancelled"]),
        payload: z.unknown().optional(),
      }),
    )
    .nullish(),
});

type Run = z.infer<typeof aguiSchema>;
type AguiMessage = Run["messages"][number];

const contentSchema = z.array(
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("text"), text: z.string() }),
    z.object({
      type: z.literal(["image", "audio", "video", "document"]),
      source: z.object({
        type: z.enum(["data", "url"]),
        value: z.string(),
        mimeType: z.string().optional(),
      }),
    }),
  ]),
);

const decisionSchema = z
  .object({
    approved: z.boolean(),
    reason: z.string().optional(),
    editedArgs: z.unknown().optional(),
  })
  .transform(({ editedArgs, ...decision }) => ({ ...decision, input: editedArgs ?? undefined }));

/** The route that `HttpAgent` calls. A run that brings nothing new only hears of its turn again. */
export function addAguiRoute(api: Api): void {
  const description = {
    route: "POST /agui",
    name: "agui",
    summary: "Serve AG-UI's `HttpAgent`",
    takes: aguiSchema,
    gives: { events: "AG-UI events" },
  };
  api.add(description, async (c) => {
    const { caller, body } = await readUpload(c, api);
    const run = parse(aguiSchema, body);
    const at = run.messages.findLastIndex(({ role }) => role === "user");
    const asked = run.messages[at];
    const since = run.messages.slice(at + 1);
    const isLast = asked && !since.some(({ role }) => role === "assistant" || role === "tool");
    const input = isLast
      ? uploaded({ id: asked.id, parts: partsOf(asked) }, metadataOf(run), api.limits)
      : undefined;

    const thread = await Conversation.open(api.session(c, caller, run.threadId), input);
    const { session, view } = thread;
    const turnId = input ? await thread.send(input) : turnToRejoin(thread, asked);
    if (turnId === view.turns.at(-1)?.id) await thread.answer(answersIn(run, since, thread));

    const ids = { threadId: run.threadId, runId: run.runId };
    const writer = new EventWriter(ids, heldIn(since));
    c.header(TURN_HEADER, turnId);
    return streamEvents(c, api, async function* (signal) {
      yield {
        data: JSON.stringify({ type: "RUN_STARTED", ...ids, protocolVersion: AGUI_VERSION }),
      };
      yield { data: JSON.stringify({ type: "STATE_SNAPSHOT", snapshot: view.state }) };
      for await (const progress of follow(session, { view, turnId }, signal, logOf(c.env))) {
        for (const event of writer.write(progress)) yield { data: JSON.stringify(event) };
      }
    });
  });
}

/** An open turn may have begun elsewhere. An ended one is no answer to a message that it never saw. */
function turnToRejoin(thread: Conversation, asked: AguiMessage | undefined): string {
  const last = thread.view.turns.at(-1);
  const turn = thread.turnOf(asked?.id) ?? (!asked || last?.outcome === null ? last : undefined);
  return turn?.id ?? refuse("invalid", "messages: expected a user message last.");
}

function partsOf({ content }: AguiMessage): object[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return parse(contentSchema, content).map((part) => {
    if (part.type === "text") return part;
    const { type, value, mimeType: mediaType = "application/octet-stream" } = part.source;
    const url = type === "data" ? `data:${mediaType};base64,${value}` : value;
    return { type: "file", mediaType, url };
  });
}

/** `HttpAgent` sends each of these even when it is empty. */
function metadataOf({ tools, context, forwardedProps }: Run): object {
  const fields = Object.entries({ tools, context, forwardedProps });
  return Object.fromEntries(fields.filter(([, value]) => Object.keys(value ?? {}).length > 0));
}

function answersIn(
  { resume }: Run,
  since: AguiMessage[],
  { openCalls }: Conversation,
): CallAnswer[] {
  const decisions = (resume ?? []).map(({ interruptId, status, payload }): CallAnswer => {
    const decision = status === "cancelled" ? { approved: false } : parse(decisionSchema, payload);
    return { type: "approve", approvalId: interruptId, ...decision };
  });
  const results = openCalls.flatMap(({ toolCallId }): CallAnswer[] => {
    const result = since.findLast((item) => item.role === "tool" && item.toolCallId === toolCallId);
    if (!result) return [];
    const { error: errorText, content: output = null } = result;
    return [{ type: "tool-result", toolCallId, ...(errorText ? { errorText } : { output }) }];
  });
  return [...decisions, ...results];
}

function heldIn(messages: AguiMessage[]): Held {
  const calls = messages.flatMap(({ toolCalls }) => toolCalls ?? []);
  return {
    text: new Map(
      messages.map(({ id, content }) => [id, typeof content === "string" ? content.length : 0]),
    ),
    calls: new Map(calls.map((call) => [call.id, call.function.arguments])),
    results: new Set(messages.flatMap(({ toolCallId }) => toolCallId ?? [])),
  };
}
