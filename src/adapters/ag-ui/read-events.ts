import jsonPatch, { type Operation } from "fast-json-patch";
import { isSettled, isToolPart } from "../../core/fold/tool-parts.ts";
import { jsonIn } from "../../core/protocol/json.ts";
import type { Chunk } from "../../core/protocol/types.ts";
import { reportedFailure } from "../../runners/failures.ts";
import type { ReplyTurn } from "../../runners/turn.ts";
import { AgentFields } from "./agent-fields.ts";
import type { AgentEvent, SnapshotMessage } from "./event-schema.ts";
import { INTERRUPT_TOOL, resumed, threadSuffix } from "./interrupts.ts";
import { ACTIVITY_PART, activityOf } from "./messages.ts";
import { assistantMessages } from "./write-request.ts";

type Kind = "text" | "reasoning";

const SPEECH = /^(TEXT|REASONING)_MESSAGE_(START|CONTENT|CHUNK|END)$/;

/** Turns one run's AG-UI events into UI message chunks, and its state events into updates. */
export class AguiReader {
  readonly #turn: ReplyTurn;
  readonly #speaking = new Map<string, { kind: Kind; id: string }>();
  /** Calls whose arguments are still arriving. */
  readonly #calling = new Map<string, { toolName: string; args: string }>();
  /** Calls with no result yet, those of this message's earlier runs included. */
  readonly #unanswered = new Set<string>();
  /** Calls that this run is told were denied, until the agent has given its own result for them. */
  readonly #denied = new Set<string>();
  /** Messages in another role, such as an echo of the input, are no part of the reply. */
  readonly #foreign = new Set<string>();
  /** A `CHUNK` event may leave out the id of the one before it, and has no event to end it. */
  #chunked: { type: string; id: string } | undefined;
  /** The messages and calls that are in the reply already, and which a snapshot need not add. */
  readonly #known = new Set<string>();
  readonly #knownCalls = new Set<string>();
  readonly #activities = new Map<string, unknown>();
  readonly #fields = new AgentFields();
  #snapshot: SnapshotMessage[] = [];
  #stepDue = true;
  #spoke = false;

  constructor(turn: ReplyTurn) {
    this.#turn = turn;
    const draft = turn.messages.find(({ id }) => id === turn.messageId);
    for (const part of draft?.parts ?? []) {
      if (part.type === ACTIVITY_PART)
        this.#activities.set(part.id ?? "", activityOf(part)?.content);
      if (!isToolPart(part)) continue;
      this.#knownCalls.add(part.toolCallId);
      if (!isSettled(part)) this.#unanswered.add(part.toolCallId);
    }
    for (const { state, toolCallId } of resumed(turn)) {
      if (state === "output-denied") this.#denied.add(toolCallId);
    }
    this.#fields.set("run", "thread", { suffix: threadSuffix(turn) || undefined });
    for (const { id } of draft ? assistantMessages(draft) : []) this.#known.add(id);
  }

  *read(given: AgentEvent): Generator<Chunk> {
    const event = yield* this.#unchunk(given);
    this.#fields.take(event);
    const [, kind, phase] = SPEECH.exec(event.type) ?? [];
    if (phase) return yield* this.#speak(kind === "TEXT" ? "text" : "reasoning", phase, event);
    switch (event.type) {
      case "TOOL_CALL_START":
      case "TOOL_CALL_ARGS":
      case "TOOL_CALL_CHUNK":
        return yield* this.#call(event);
      case "TOOL_CALL_END":
        return yield* this.#endCall(event.toolCallId ?? "");
      case "TOOL_CALL_RESULT":
        return yield* this.#result(event.toolCallId ?? "", event.content, event.messageId);
      case "STATE_SNAPSHOT":
        return this.#turn.update(() => withoutChat(event.snapshot ?? null, this.#turn));
      case "STATE_DELTA":
        return this.#turn.update((state) => patched(state, event.delta));
      case "MESSAGES_SNAPSHOT":
        this.#snapshot = event.messages ?? [];
        return;
      case "CUSTOM":
        return yield { type: `data-${event.name}`, data: event.value, transient: true };
      case "ACTIVITY_SNAPSHOT":
      case "ACTIVITY_DELTA":
        return yield* this.#activity(event);
      case "REASONING_ENCRYPTED_VALUE":
        return yield* this.#holdPlace(event);
      case "RUN_ERROR": {
        const message = `${event.message ?? "It failed."}${event.code ? ` (${event.code})` : ""}`;
        throw reportedFailure(message);
      }
      case "RUN_FINISHED":
        return yield* this.#finish(event);
      // A raw event is the agent's inner workings, which can hold its instructions.
      case "RAW":
        return;
      default:
        if (event.value) yield { type: "data-ag-ui-event", data: event.value, transient: true };
    }
  }

  *#activity(event: AgentEvent): Generator<Chunk> {
    const { messageId: id = "", activityType, patch } = event;
    const old = this.#activities.get(id);
    if (patch ? old === undefined : old !== undefined && event.replace === false) return;
    const content = patch ? patched(old, patch) : event.content;
    this.#activities.set(id, content);
    yield { type: ACTIVITY_PART, id, data: { activityType, content } };
  }

  /** Reasoning that is all encrypted has no text to make a part of, and must go back in its place. */
  *#holdPlace({ subtype, entityId: id = "" }: AgentEvent): Generator<Chunk> {
    if (subtype !== "message" || this.#known.has(id)) return;
    this.#known.add(id);
    yield* this.#step();
    yield { type: "reasoning-start", id, ...named(id) };
    yield { type: "reasoning-end", id };
  }

  /** Ends the run of `CHUNK` events that this event does not continue, and fills in a missing id. */
  *#unchunk(event: AgentEvent): Generator<Chunk, AgentEvent> {
    const { type } = event;
    if (!/^(TEXT|TOOL|REASONING|RUN|STEP)_/.test(type)) return event;
    const last = this.#chunked;
    const field = type.startsWith("TOOL") ? "toolCallId" : "messageId";
    const id = event[field] ?? (last?.type === type ? last.id : "");
    if (last && (last.type !== type || last.id !== id)) {
      this.#chunked = undefined;
      const end = last.type.replace("CHUNK", "END");
      yield* this.read({ type: end, messageId: last.id, toolCallId: last.id });
    }
    if (type.endsWith("_CHUNK")) this.#chunked = { type, id };
    return { ...event, [field]: id };
  }

  *#speak(kind: Kind, phase: string, event: AgentEvent): Generator<Chunk> {
    const { messageId: id = "", role = "assistant", delta } = event;
    if (kind === "text" && role !== "assistant") this.#foreign.add(id);
    if (this.#foreign.has(id)) return;
    if (phase === "END") {
      if (this.#speaking.delete(kind + id)) yield { type: `${kind}-end`, id };
    } else if (typeof delta === "string" && delta !== "") {
      if (!this.#speaking.has(kind + id)) {
        this.#speaking.set(kind + id, { kind, id });
        this.#spoke ||= kind === "text";
        this.#known.add(id);
        yield* this.#step();
        yield { type: `${kind}-start`, id, ...named(id) };
      }
      yield { type: `${kind}-delta`, id, delta };
    }
  }

  /** A resumed agent may tell again of the call that it stopped at. That is not a second call. */
  *#call(event: AgentEvent): Generator<Chunk> {
    const { toolCallId = "", toolCallName: toolName, parentMessageId, delta } = event;
    const isRetold = this.#unanswered.has(toolCallId) || this.#denied.has(toolCallId);
    if (toolName !== undefined && !isRetold) {
      this.#unanswered.add(toolCallId);
      this.#knownCalls.add(toolCallId);
      this.#calling.set(toolCallId, { toolName, args: "" });
      yield* this.#step();
      yield { type: "tool-input-start", toolCallId, toolName, ...named(parentMessageId) };
    }
    const call = this.#calling.get(toolCallId);
    if (!call || typeof delta !== "string") return;
    call.args += delta;
    yield { type: "tool-input-delta", toolCallId, inputTextDelta: delta };
  }

  *#endCall(toolCallId: string): Generator<Chunk> {
    const call = this.#calling.get(toolCallId);
    if (!call) return;
    this.#calling.delete(toolCallId);
    const { toolName, args } = call;
    yield { type: "tool-input-available", toolCallId, toolName, input: inputOf(args) };
  }

  *#result(id: string, output: unknown, messageId?: string, errorText?: string): Generator<Chunk> {
    yield* this.#endCall(id);
    if (this.#denied.delete(id)) this.#fields.set("denial", id, { messageId });
    if (!this.#unanswered.delete(id)) return;
    if (messageId) this.#known.add(messageId);
    this.#stepDue ||= this.#unanswered.size === 0;
    const call = { toolCallId: id, ...named(messageId) };
    yield errorText
      ? { type: "tool-output-error", ...call, errorText }
      : { type: "tool-output-available", ...call, output };
  }

  /** AG-UI's steps are the agent's own. A step of a message ends when its calls have their results. */
  *#step(): Generator<Chunk> {
    if (this.#stepDue) yield { type: "start-step" };
    this.#stepDue = false;
  }

  *#finish({ outcome, result, usage }: AgentEvent): Generator<Chunk> {
    for (const toolCallId of [...this.#calling.keys()]) yield* this.#endCall(toolCallId);
    yield* this.#fromSnapshot();
    for (const { kind, id } of this.#speaking.values()) yield { type: `${kind}-end`, id };
    yield* this.#fields.chunks();
    if (result !== undefined || usage !== undefined) {
      yield { type: "message-metadata", messageMetadata: { agUi: { result, usage } } };
    }
    if (outcome?.type === "cancelled") return yield { type: "abort" };
    for (const { id, toolCallId = "", ...question } of outcome?.interrupts ?? []) {
      if (this.#unanswered.has(toolCallId)) {
        const { message: reason, ...approvalDescriptor } = question;
        const request = { approvalId: id, toolCallId, reason, approvalDescriptor };
        yield { type: "tool-approval-request", ...request };
      } else {
        yield* this.#step();
        const call = { toolCallId: id, toolName: INTERRUPT_TOOL, dynamic: true };
        yield { type: "tool-input-available", ...call, input: question };
      }
    }
    yield { type: "finish", finishReason: "stop" };
  }

  /** Some agents give calls, results or their whole answer only in a snapshot of their messages. */
  *#fromSnapshot(): Generator<Chunk> {
    const start = this.#snapshot.findLastIndex(({ role }) => role === "user") + 1;
    const reply = this.#snapshot.slice(start);
    // A streamed message may have another id in the snapshot, so its text cannot be matched.
    const streamed = this.#spoke;
    for (const { id, role, toolCallId = "", toolCalls = [], content, error } of reply) {
      if (role === "tool") yield* this.#result(toolCallId, content, id, error);
      if (role !== "assistant") continue;
      if (!streamed && !this.#known.has(id)) {
        yield* this.#speak("text", "CONTENT", { type: "", messageId: id, delta: content });
      }
      for (const call of toolCalls.filter((item) => !this.#knownCalls.has(item.id))) {
        const { name: toolCallName, arguments: delta } = call.function;
        yield* this.#call({
          type: "",
          toolCallId: call.id,
          toolCallName,
          parentMessageId: id,
          delta,
        });
        yield* this.#endCall(call.id);
      }
    }
  }
}

function named(messageId: string | undefined): object {
  return messageId ? { providerMetadata: { agUi: { messageId } } } : {};
}

/**
 * LangGraph's state holds the whole chat under `messages`. Stored, that copy would outgrow the
 * state's limit, and keep the text of a message that is erased.
 */
function withoutChat(state: unknown, { messages }: ReplyTurn): unknown {
  const { messages: held, ...rest } = Object(state);
  const ids = new Set(messages.map(({ id }) => id));
  const isChat = Array.isArray(held) && held.some((item) => ids.has(item?.id));
  return structuredClone(isChat ? rest : state);
}

/** Arguments that are not JSON stay text: the agent may act on them all the same. */
function inputOf(args: string): unknown {
  const input = jsonIn(args || "{}");
  return input === undefined ? args : input;
}

/** A patch that does not apply is dropped whole, as `HttpAgent` drops it. */
function patched(state: unknown, patch: unknown): unknown {
  try {
    return jsonPatch.applyPatch(state, structuredClone(patch) as Operation[], true, false)
      .newDocument;
  } catch {
    return state;
  }
}
