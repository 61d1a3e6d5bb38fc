import jsonPatch, { type Operation } from "fast-json-patch";
import * as z from "zod";
import type { Chunk } from "../../core/protocol/types.ts";
import { isSettled, isToolPart } from "../../core/view/tool-parts.ts";
import { RunFailure } from "../../runners/failures.ts";
import type { ReplyTurn } from "../../runners/turn.ts";
import { INTERRUPT_TOOL } from "./write-request.ts";

/** Agents in other languages write an absent field as null. */
const maybe = <T>(schema: z.ZodType<T>) =>
  schema.nullish().transform((value) => value ?? undefined);
const text = maybe(z.string());
const value = z.unknown().optional();

const interruptSchema = z.looseObject({ id: z.string(), toolCallId: text, message: text });
const messageSchema = z.object({
  id: z.string(),
  role: z.string(),
  content: value,
  toolCallId: text,
});

/** The fields that Stet reads, of any event. */
const eventSchema = z.object({
  type: z.string(),
  messageId: text,
  parentMessageId: text,
  toolCallId: text,
  toolCallName: text,
  role: text,
  name: text,
  message: text,
  delta: value,
  content: value,
  snapshot: value,
  value,
  messages: maybe(z.array(messageSchema)),
  outcome: maybe(z.object({ type: z.string(), interrupts: maybe(z.array(interruptSchema)) })),
});

const READ = /^(TEXT_|REASONING_|TOOL_CALL_|STATE_|RUN_|MESSAGES_SNAPSHOT|CUSTOM)/;

/** An event of any other type is passed over, whatever its fields. */
export const aguiEventSchema = z
  .looseObject({ type: z.string() })
  .transform((event): unknown => (READ.test(event.type) ? event : { type: event.type }))
  .pipe(eventSchema);

type AguiEvent = z.infer<typeof aguiEventSchema>;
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
  /** Messages in another role, such as an echo of the input, are no part of the reply. */
  readonly #foreign = new Set<string>();
  /** A `CHUNK` event may leave out the id of the one before it, and has no event to end it. */
  #chunked: { type: string; id: string } | undefined;
  #snapshot: z.infer<typeof messageSchema>[] = [];
  #stepDue = true;
  #spoke = false;

  constructor(turn: ReplyTurn) {
    this.#turn = turn;
    const draft = turn.messages.find(({ id }) => id === turn.messageId);
    for (const part of draft?.parts.filter(isToolPart) ?? []) {
      if (!isSettled(part)) this.#unanswered.add(part.toolCallId);
    }
  }

  *read(given: AguiEvent): Generator<Chunk> {
    const event = yield* this.#unchunk(given);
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
        return this.#turn.update(() => structuredClone(event.snapshot ?? null));
      case "STATE_DELTA":
        return this.#turn.update((state) => patched(state, event.delta));
      case "MESSAGES_SNAPSHOT":
        this.#snapshot = event.messages ?? [];
        return;
      case "CUSTOM":
        return yield { type: `data-${event.name}`, data: event.value, transient: true };
      case "RUN_ERROR":
        throw new RunFailure({ code: "provider_error", message: event.message ?? "It failed." });
      case "RUN_FINISHED":
        return yield* this.#finish(event.outcome);
    }
  }

  /** Ends the run of `CHUNK` events that this event does not continue, and fills in a missing id. */
  *#unchunk(event: AguiEvent): Generator<Chunk, AguiEvent> {
    const { type } = event;
    if (!/^(TEXT|TOOL|REASONING|RUN|STEP)_/.test(type)) return event;
    const last = this.#chunked;
    const field = type.startsWith("TOOL") ? "toolCallId" : "messageId";
    const id = event[field] ?? (last?.type === type ? last.id : "");
    if (last && (last.type !== type || last.id !== id)) {
      this.#chunked = undefined;
      const end = last.type.replace("CHUNK", "END");
      yield* this.read(eventSchema.parse({ type: end, messageId: last.id, toolCallId: last.id }));
    }
    if (type.endsWith("_CHUNK")) this.#chunked = { type, id };
    return { ...event, [field]: id };
  }

  *#speak(kind: Kind, phase: string, event: AguiEvent): Generator<Chunk> {
    const { messageId: id = "", role = "assistant", delta } = event;
    if (kind === "text" && role !== "assistant") this.#foreign.add(id);
    if (this.#foreign.has(id)) return;
    if (phase === "END") {
      if (this.#speaking.delete(kind + id)) yield { type: `${kind}-end`, id };
    } else if (typeof delta === "string" && delta !== "") {
      if (!this.#speaking.has(kind + id)) {
        this.#speaking.set(kind + id, { kind, id });
        this.#spoke ||= kind === "text";
        yield* this.#step();
        yield { type: `${kind}-start`, id, ...named(id) };
      }
      yield { type: `${kind}-delta`, id, delta };
    }
  }

  /** A resumed agent may tell again of the call that it stopped at. That is not a second call. */
  *#call(event: AguiEvent): Generator<Chunk> {
    const { toolCallId = "", toolCallName: toolName, parentMessageId, delta } = event;
    if (toolName !== undefined && !this.#unanswered.has(toolCallId)) {
      this.#unanswered.add(toolCallId);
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

  *#result(toolCallId: string, output: unknown, messageId?: string): Generator<Chunk> {
    yield* this.#endCall(toolCallId);
    if (!this.#unanswered.delete(toolCallId)) return;
    this.#stepDue ||= this.#unanswered.size === 0;
    yield { type: "tool-output-available", toolCallId, output, ...named(messageId) };
  }

  /** AG-UI's steps are the agent's own. A step of a message ends when its calls have their results. */
  *#step(): Generator<Chunk> {
    if (this.#stepDue) yield { type: "start-step" };
    this.#stepDue = false;
  }

  *#finish(outcome: AguiEvent["outcome"]): Generator<Chunk> {
    for (const toolCallId of [...this.#calling.keys()]) yield* this.#endCall(toolCallId);
    yield* this.#fromSnapshot();
    for (const { kind, id } of this.#speaking.values()) yield { type: `${kind}-end`, id };
    if (outcome?.type === "cancelled") return yield { type: "abort" };
    for (const { id, toolCallId = "", ...question } of outcome?.interrupts ?? []) {
      if (this.#unanswered.has(toolCallId)) {
        const reason = question.message;
        yield { type: "tool-approval-request", approvalId: id, toolCallId, reason };
      } else {
        yield* this.#step();
        const call = { toolCallId: id, toolName: INTERRUPT_TOOL, dynamic: true };
        yield { type: "tool-input-available", ...call, input: question };
      }
    }
    yield { type: "finish", finishReason: "stop" };
  }

  /** Some agents give results, or their whole answer, only in a snapshot of their messages. */
  *#fromSnapshot(): Generator<Chunk> {
    const reply = this.#snapshot.slice(
      this.#snapshot.findLastIndex(({ role }) => role === "user") + 1,
    );
    for (const { id, role, toolCallId = "", content } of reply) {
      if (role === "tool") yield* this.#result(toolCallId, content, id);
    }
    const last = reply.at(-1);
    if (this.#spoke || last?.role !== "assistant") return;
    const event = eventSchema.parse({ type: "", messageId: last.id, delta: last.content });
    yield* this.#speak("text", "CONTENT", event);
  }
}

function named(messageId: string | undefined): object {
  return messageId ? { providerMetadata: { agUi: { messageId } } } : {};
}

/** Arguments that are not JSON stay text: the agent may act on them all the same. */
function inputOf(args: string): unknown {
  try {
    return JSON.parse(args || "{}");
  } catch {
    return args;
  }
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
