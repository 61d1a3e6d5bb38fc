import { currentStep } from "../../core/fold/fold-part.ts";
import {
  awaitsAnswer,
  isSettled,
  isToolPart,
  type ToolPart,
  toolCallOf,
} from "../../core/fold/tool-parts.ts";
import { jsonIn } from "../../core/protocol/json.ts";
import type { Message, Part, Turn } from "../../core/protocol/types.ts";
import type { Ending, Progress } from "../conversation/follow.ts";
import { type AguiMessage, activityOf, aguiIds, resultContent } from "./messages.ts";
import { patchOf } from "./state-patch.ts";

export type AguiEvent = { type: string; [field: string]: unknown };

/** What the client has of this turn: characters by message, arguments by call, and results. */
export interface Held {
  text: Map<string, number>;
  calls: Map<string, string>;
  results: Set<string>;
}

export function heldIn(messages: AguiMessage[]): Held {
  const calls = messages.flatMap(({ toolCalls }) => toolCalls ?? []);
  return {
    text: new Map(
      messages.map(({ id, content }) => [id, typeof content === "string" ? content.length : 0]),
    ),
    calls: new Map(calls.map((call) => [call.id, call.function.arguments])),
    results: new Set(messages.flatMap(({ toolCallId }) => toolCallId ?? [])),
  };
}

const DECISION_SCHEMA = {
  type: "object",
  properties: { approved: { type: "boolean" }, reason: { type: "string" } },
  required: ["approved"],
};

/** Writes the AG-UI events that take a client from what it has to what is stored. */
export class EventWriter {
  readonly #ids: { threadId: string; runId: string };
  readonly #held: Held;
  /** For each part that is open at the client, by its index, the events that close it. */
  readonly #open = new Map<number, AguiEvent[]>();
  #shown: Pick<Message, "id" | "parts" | "metadata"> = { id: "", parts: [] };
  /** Calls that another page runs. This one hears of them once they have moved on. */
  #withheld: ReadonlySet<string> = new Set();
  /** AG-UI cannot take text back, so a step that is tried again gets messages of its own. */
  #retries = "";

  constructor(ids: { threadId: string; runId: string }, held: Held) {
    this.#ids = ids;
    this.#held = held;
  }

  *write(progress: Progress): Generator<AguiEvent> {
    if (progress.type === "state") yield stateEvent(progress);
    else if (progress.type === "reply") yield* this.#reply(progress);
    else yield* [...this.#closeAll(), this.#end(progress)];
  }

  *#reply({
    message,
    chunk,
    withheld = new Set(),
  }: Progress & { type: "reply" }): Generator<AguiEvent> {
    const untold = this.#withheld;
    this.#withheld = withheld;
    const isNew = message.id !== this.#shown.id;
    let before = isNew ? [] : this.#shown.parts;
    if (isNew || chunk?.type === "reset-step") yield* this.#closeAll();
    if (chunk?.type === "reset-step") {
      this.#retries += "~";
      before = message.parts.slice(0, currentStep(message.parts));
    }
    this.#shown = message;
    if (chunk && "data" in chunk && chunk.transient) yield custom(chunk);
    const ids = aguiIds(message);
    for (const [index, part] of message.parts.entries()) {
      const old = before[index];
      const id = ids[index] + this.#retries;
      if (part === old) continue;
      const activity = activityOf(part);
      if (isToolPart(part)) {
        const told = untold.has(part.toolCallId) ? undefined : (old as ToolPart | undefined);
        if (!withheld.has(part.toolCallId) || this.#open.has(index) || told) {
          yield* this.#call(part, told, index, id);
        }
      } else if (activity) yield { type: "ACTIVITY_SNAPSHOT", messageId: id, ...activity };
      else if ("text" in part) yield* this.#speech(part, index, id);
      else if ("data" in part) yield custom(part);
    }
  }

  *#speech(part: Part & { text: string }, index: number, messageId: string): Generator<AguiEvent> {
    const isText = part.type === "text";
    const kind = isText ? "TEXT_MESSAGE" : "REASONING_MESSAGE";
    const delta = part.text.slice(this.#held.text.get(messageId));
    if (delta !== "") {
      if (!this.#open.has(index)) {
        const span = (type: string): AguiEvent[] => (isText ? [] : [{ type, messageId }]);
        yield* span("REASONING_START");
        yield { type: `${kind}_START`, messageId, role: isText ? "assistant" : "reasoning" };
        this.#open.set(index, [{ type: `${kind}_END`, messageId }, ...span("REASONING_END")]);
      }
      this.#held.text.set(messageId, part.text.length);
      yield { type: `${kind}_CONTENT`, messageId, delta };
    }
    if ("state" in part && part.state === "streaming") return;
    const citations = "citations" in part && { metadata: { citations: part.citations } };
    for (const event of this.#close(index)) yield { ...event, ...citations };
  }

  *#call(
    part: ToolPart,
    old: ToolPart | undefined,
    index: number,
    parentMessageId: string,
  ): Generator<AguiEvent> {
    const { toolCallId, toolName: toolCallName, input } = toolCallOf(part);
    const streaming = part.state === "input-streaming";
    // A client runs its tools when a call ends, so it does not hear again of one that it has whole.
    if (!old && (streaming || !isJson(this.#held.calls.get(toolCallId)))) {
      yield { type: "TOOL_CALL_START", toolCallId, toolCallName, parentMessageId };
      this.#open.set(index, [{ type: "TOOL_CALL_END", toolCallId }]);
    }
    this.#held.calls.delete(toolCallId);
    if (this.#open.has(index)) {
      const sent = (old?.state === "input-streaming" && old.rawInput) || "";
      const whole = streaming ? (part.rawInput ?? "") : JSON.stringify(input ?? {});
      const delta = whole.startsWith(sent) ? whole.slice(sent.length) : "";
      if (delta !== "") yield { type: "TOOL_CALL_ARGS", toolCallId, delta };
      if (!streaming) yield* this.#close(index);
    }
    const settles = isSettled(part) && !(old && isSettled(old));
    if (!settles || this.#held.results.delete(toolCallId)) return;
    const messageId = `${this.#shown.id}-${index}-result${this.#retries}`;
    yield {
      type: "TOOL_CALL_RESULT",
      messageId,
      toolCallId,
      role: "tool",
      content: resultContent(part),
    };
  }

  *#close(index: number): Generator<AguiEvent> {
    yield* this.#open.get(index) ?? [];
    this.#open.delete(index);
  }

  *#closeAll(): Generator<AguiEvent> {
    for (const index of this.#open.keys()) yield* this.#close(index);
  }

  #end(ending: Ending): AguiEvent {
    if (ending.type === "error") {
      return { type: "RUN_ERROR", code: ending.error.code, message: ending.error.message };
    }
    const finished = { type: "RUN_FINISHED", ...this.#ids, ...factsOf(ending.turn, this.#shown) };
    if (ending.type === "completed") return finished;
    if (ending.type === "stopped") return { ...finished, outcome: { type: "cancelled" } };
    return { ...finished, outcome: waitOf(this.#shown.parts.filter(isToolPart), this.#withheld) };
  }
}

/** What a turn's last event says besides how it ended. */
function factsOf({ usage, finishReason }: Partial<Turn>, reply: { metadata?: unknown }): object {
  const { inputTokens, outputTokens } = usage ?? {};
  const isCut = finishReason === "length" || finishReason === "content-filter";
  const metadata = { ...(isCut && { finishReason }), messageMetadata: reply.metadata };
  return {
    usage: inputTokens || outputTokens ? [{ inputTokens, outputTokens }] : undefined,
    metadata: isCut || reply.metadata !== undefined ? metadata : undefined,
    result: Object(reply.metadata).agUi?.result,
  };
}

/** An approval is an interrupt. A call to the client's own tool is a finished run that names it. */
function waitOf(calls: ToolPart[], withheld: ReadonlySet<string>): object {
  const interrupts = calls.flatMap(({ state, toolCallId, approval }) => {
    if (state !== "approval-requested") return [];
    const { id, requestReason: message, descriptor } = approval;
    const metadata = descriptor === undefined ? undefined : { descriptor };
    return {
      id,
      reason: "tool_call",
      toolCallId,
      message,
      responseSchema: DECISION_SCHEMA,
      metadata,
    };
  });
  if (interrupts.length > 0) return { type: "interrupt", interrupts };
  const pending = calls.filter((call) => awaitsAnswer(call) || call.state === "approval-responded");
  const ids = pending.map(({ toolCallId }) => toolCallId).filter((id) => !withheld.has(id));
  return { type: "success", pendingToolCallIds: ids };
}

function custom({ type, data }: { type: string; data: unknown }): AguiEvent {
  return { type: "CUSTOM", name: type.slice("data-".length), value: data ?? null };
}

export function isJson(text: string | undefined): boolean {
  return jsonIn(text) !== undefined;
}

/** A delta where that is shorter. The stock client refuses a path through a prototype's name (F5). */
function stateEvent({ state, change }: Progress & { type: "state" }): AguiEvent {
  const delta = change && [...patchOf(change.before, change.edits)];
  const isUsable =
    delta &&
    !delta.some(({ path }) => /\/(__proto__|prototype)(\/|$)/.test(path)) &&
    JSON.stringify(delta).length < JSON.stringify(state).length;
  return isUsable ? { type: "STATE_DELTA", delta } : { type: "STATE_SNAPSHOT", snapshot: state };
}
