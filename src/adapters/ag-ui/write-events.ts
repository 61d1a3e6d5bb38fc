import type { Chunk, Message, Part } from "../../core/protocol/types.ts";
import { currentStep } from "../../core/view/fold-part.ts";
import {
  isOwed,
  isSettled,
  isToolPart,
  type ToolPart,
  toolCallOf,
} from "../../core/view/tool-parts.ts";
import type { Ending, Progress } from "../conversation/follow.ts";
import { aguiIds, resultText } from "./write-request.ts";

type AguiEvent = { type: string; [field: string]: unknown };

/** What the client has of this turn: characters by message, arguments by call, and results. */
export interface Held {
  text: Map<string, number>;
  calls: Map<string, string>;
  results: Set<string>;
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
  #shown: Pick<Message, "id" | "parts"> = { id: "", parts: [] };
  /** AG-UI cannot take text back, so a step that is tried again gets messages of its own. */
  #retries = "";

  constructor(ids: { threadId: string; runId: string }, held: Held) {
    this.#ids = ids;
    this.#held = held;
  }

  *write(progress: Progress): Generator<AguiEvent> {
    if (progress.type === "state") yield { type: "STATE_SNAPSHOT", snapshot: progress.state };
    else if (progress.type === "reply") yield* this.#reply(progress.message, progress.chunk);
    else yield* [...this.#closeAll(), this.#end(progress)];
  }

  *#reply(message: Message, chunk?: Chunk): Generator<AguiEvent> {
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
      if (isToolPart(part)) yield* this.#call(part, old as ToolPart | undefined, index, id);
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
    if (!("state" in part) || part.state !== "streaming") yield* this.#close(index);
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
      content: resultText(part),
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
    const finished = { type: "RUN_FINISHED", ...this.#ids };
    if (ending.type === "completed") return finished;
    if (ending.type === "stopped") return { ...finished, outcome: { type: "cancelled" } };
    return { ...finished, outcome: waitOf(this.#shown.parts.filter(isToolPart)) };
  }
}

/** An approval is an interrupt. A call to the client's own tool is a finished run that names it. */
function waitOf(calls: ToolPart[]): object {
  const interrupts = calls.flatMap(({ state, toolCallId, approval }) => {
    if (state !== "approval-requested") return [];
    const { id, requestReason: message } = approval;
    return { id, reason: "tool_call", toolCallId, message, responseSchema: DECISION_SCHEMA };
  });
  if (interrupts.length > 0) return { type: "interrupt", interrupts };
  const pending = calls.filter((call) => isOwed(call) || call.state === "approval-responded");
  return { type: "success", pendingToolCallIds: pending.map(({ toolCallId }) => toolCallId) };
}

function custom({ type, data }: { type: string; data: unknown }): AguiEvent {
  return { type: "CUSTOM", name: type.slice("data-".length), value: data ?? null };
}

function isJson(text = ""): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
