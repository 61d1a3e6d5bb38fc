import { draftOf } from "../../core/fold/reduce.ts";
import { refuse } from "../../core/protocol/errors.ts";
import { inputPartsSchema } from "../../core/protocol/fields.ts";
import { fingerprint } from "../../core/protocol/fingerprint.ts";
import { parse } from "../../core/protocol/parse.ts";
import type { Message } from "../../core/protocol/types.ts";
import type { Api } from "../../routes/api.ts";
import { streamEvents } from "../../routes/event-stream.ts";
import { logOf } from "../../system/log.ts";
import { claiming } from "../conversation/claims.ts";
import {
  areSameParts,
  type CallAnswer,
  Conversation,
  isSame,
} from "../conversation/conversation.ts";
import { follow, hasState, TURN_HEADER } from "../conversation/follow.ts";
import { IGNORED, readUpload, type Uploaded } from "../conversation/upload.ts";
import { reconcile } from "./history.ts";
import { type AguiMessage, userMessage } from "./messages.ts";
import { aguiSchema, isEmpty, partsOf, readResult, readRun } from "./read-run.ts";
import { type AguiEvent, EventWriter } from "./write-events.ts";
import { AGUI_VERSION } from "./write-request.ts";

/** The route that `HttpAgent` calls. A run that brings nothing new only hears of the last turn. */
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
    const { input, earlier, decisions, ignored } = readRun(run, api.limits);
    const thread = await Conversation.open(api.session(c, caller, run.threadId), input);
    const { session, view } = thread;
    const results = resultsIn(run.messages, thread).map(readResult);
    const answers = [...decisions, ...results.map(({ answer }) => answer)];

    const started = input && (await start(thread, input, run.runId, { answers, earlier }));
    if (!input) await requireSent(thread, run.messages);
    const acted = started !== undefined || (await thread.answer(answers));
    const turnId = started === undefined ? turnToRejoin(thread) : (started ?? undefined);

    const sent = run.messages.filter(({ id }) => started !== undefined && thread.sent.has(id));
    const expected = { remembered: thread.remembered, sent, turnId };
    // The page uploads whatever it is sent with each later run, so that must fit with room to grow.
    const history = await reconcile(thread, run.messages, expected, api.limits.historyBytes / 4);
    ignored.push(...results.flatMap((result) => result.ignored), ...history.ignored);
    if (!isEmpty(run.state) && fingerprint(run.state) !== fingerprint(view.state)) {
      ignored.push({ field: "state", reason: "Only the agent changes the session's state." });
    }

    const ids = { threadId: run.threadId, runId: run.runId };
    async function* events(signal: AbortSignal): AsyncGenerator<AguiEvent> {
      yield { type: "RUN_STARTED", ...ids, protocolVersion: AGUI_VERSION };
      if (hasState(view)) {
        yield { type: "STATE_SNAPSHOT", snapshot: view.state };
      }
      yield* history.events;
      if (ignored.length > 0) yield { type: "CUSTOM", name: IGNORED, value: ignored };
      if (!turnId) return yield { type: "RUN_FINISHED", ...ids };
      const writer = new EventWriter(ids, history.held);
      const followed = follow(session, { view: thread.followedFrom, turnId }, signal, logOf(c.env));
      for await (const progress of acted ? followed : claiming(session, followed)) {
        yield* writer.write(thread.files.inProgress(progress));
      }
    }
    c.header(TURN_HEADER, turnId);
    return streamEvents(c, api, async function* (signal) {
      for await (const event of events(signal)) yield thread.files.event(event);
    });
  });
}

/**
 * A run that ends in a user message sends it, edits it, or has it answered again. Undefined if it
 * asks for none of those. Only its `runId` tells a retry from a wish for another answer (L3).
 */
async function start(
  thread: Conversation,
  input: Uploaded,
  runId: string,
  besides: { answers: CallAnswer[]; earlier: Uploaded[] },
): Promise<string | null | undefined> {
  if (!(await thread.holds(input.id))) return thread.send(input, besides);
  const { messages, turns } = thread.view;
  const current = messages.findLast(
    ({ id, editOf, remembered }) => remembered && (id === input.id || editOf === input.id),
  );
  if (!current) return undefined;
  const key = fingerprint(["run", input.id, runId]);
  if (!readsAs(current, input)) return thread.edit(input.id, input, key);
  const last = turns.at(-1);
  // A page that lacks later turns too may only be stale, and must not make the session forget them.
  if (last?.inputId !== current.id || last.outcome === null || current.id === key) return undefined;
  if (current.id === input.id && (await thread.wasSentAs(input))) return undefined;
  return thread.regenerate(
    { ...input, parts: parse(inputPartsSchema, current.parts) },
    undefined,
    key,
  );
}

/** A page that was sent the message in a snapshot has it as AG-UI could carry it. */
function readsAs(stored: Message, input: Uploaded): boolean {
  if (isSame(stored, input)) return true;
  return areSameParts(partsOf(userMessage(stored)), input.parts);
}

/** An open turn may have begun elsewhere. An ended one is no answer to a message that it never saw. */
async function requireSent(thread: Conversation, messages: AguiMessage[]): Promise<void> {
  const asked = messages.findLast(({ role }) => role === "user");
  if (!asked || thread.view.turns.at(-1)?.outcome === null || (await thread.holds(asked.id)))
    return;
  refuse("invalid", "messages: expected a user message last.");
}

/** The last turn, unless the session has gone back to before it. */
function turnToRejoin({ view }: Conversation): string | undefined {
  const last = view.turns.at(-1);
  const undone = view.messages.some(
    ({ id, turnId, remembered }) => !remembered && (id === last?.inputId || turnId === last?.id),
  );
  return undone ? undefined : last?.id;
}

/** The page's results for the calls that are open. */
function resultsIn(messages: AguiMessage[], { view, openCalls }: Conversation): AguiMessage[] {
  const draft = draftOf(view);
  const input = view.messages.find(({ id }) => id === view.turns.at(-1)?.inputId);
  const at = messages.findLastIndex(({ id }) => id === input?.id || id === input?.editOf);
  const from = at < 0 ? messages.findLastIndex(({ role }) => role === "user") : at;
  const since = messages.slice(from + 1);
  return openCalls.flatMap(({ toolCallId }) => {
    const holds = ({ toolCalls }: AguiMessage): unknown =>
      toolCalls?.some(({ id }) => id === toolCallId);
    const uses = draft?.parts.filter(
      (part) => "toolCallId" in part && part.toolCallId === toolCallId,
    );
    // A provider may use an id again, and the answer to the earlier call is none to this one (E5).
    const held = since.filter(holds).length;
    if (held > 0 && held < (uses?.length ?? 0)) return [];
    const after = since.slice(since.findLastIndex(holds) + 1);
    return after.findLast((item) => item.role === "tool" && item.toolCallId === toolCallId) ?? [];
  });
}
