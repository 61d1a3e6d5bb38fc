import type { ReasoningUIPart, TextUIPart } from "ai";
import { currentStep } from "../../core/fold/fold-part.ts";
import { isSettled, isToolPart, type ToolPart, toolCallOf } from "../../core/fold/tool-parts.ts";
import type { Chunk, Message, Part } from "../../core/protocol/types.ts";
import type { Ending, Progress } from "../conversation/follow.ts";

type Speech = TextUIPart | ReasoningUIPart;

/** What a client has when it asks for a reply to go on. `idle` if it neither brings nor lacks anything. */
interface Held {
  message: Message;
  idle: boolean;
}

/**
 * Writes the chunks that take `useChat` from what it has to what is stored. Stored chunks are not
 * passed on: the session tolerates ones that make the stock client throw, and a draft keeps none.
 * The client has room for one message per request, so a later attempt extends the first.
 */
export class ChunkWriter {
  readonly #idle: boolean;
  /** The stream id of each part that is open at the client, by its index. */
  readonly #open = new Map<number, string>();
  #shown: Pick<Message, "id" | "parts" | "metadata"> | undefined;
  /** Calls that another page runs. This one is shown their input, but not that it is complete. */
  #withheld: ReadonlySet<string> | undefined;
  #started = false;

  constructor(held?: Held) {
    this.#shown = held?.message;
    this.#idle = held?.idle ?? false;
  }

  *write(progress: Progress): Generator<Chunk> {
    if (progress.type === "state") return;
    if (progress.type === "reply") this.#withheld = progress.withheld;
    if (!this.#started) {
      this.#started = true;
      const isNew = progress.type === "reply" && !this.#shown;
      yield isNew ? { type: "start", messageId: progress.message.id } : { type: "start" };
    }
    if (progress.type === "reply") yield* this.#reply(progress.message, progress.chunk);
    else yield* this.#end(progress);
  }

  *#reply(message: Message, chunk?: Chunk): Generator<Chunk> {
    const shown = this.#shown?.id === message.id ? this.#shown : undefined;
    let before = shown?.parts ?? [];
    if (chunk?.type === "reset-step") before = before.slice(0, currentStep(before));
    if (!shown || chunk?.type === "reset-step") this.#open.clear();
    this.#shown = message;
    if (chunk && leavesNoPart(chunk)) yield chunk;
    for (const [index, part] of message.parts.entries()) {
      const old = before[index];
      if (part !== old) yield* this.#part(part, old?.type === part.type ? old : undefined, index);
    }
    if (message.metadata !== shown?.metadata) {
      yield { type: "message-metadata", messageMetadata: message.metadata };
    }
  }

  *#part(part: Part, old: Part | undefined, index: number): Generator<Chunk> {
    if (isToolPart(part)) {
      yield* callChunks(part, old as ToolPart | undefined, this.#withheld?.has(part.toolCallId));
    } else if ("text" in part) yield* this.#speech(part, old as Speech | undefined, index);
    else if ("data" in part && (!old || part.id !== undefined)) yield part;
    else if (!old) yield part.type === "step-start" ? { type: "start-step" } : (part as Chunk);
  }

  *#speech(part: Speech, old: Speech | undefined, index: number): Generator<Chunk> {
    const { type, providerMetadata } = part;
    const delta = part.text.slice(old?.text.length);
    const id = this.#open.get(index) ?? ((type === "reasoning" && part.id) || `${index}`);
    if (!this.#open.has(index)) {
      if (old && delta === "") return;
      this.#open.set(index, id);
      yield { type: `${type}-start`, id, providerMetadata };
    }
    if (delta !== "") yield { type: `${type}-delta`, id, delta };
    if (part.state === "streaming") return;
    this.#open.delete(index);
    const citations = type === "text" ? part.citations : undefined;
    yield { type: `${type}-end`, id, providerMetadata, citations } as Chunk;
  }

  /** `interrupted` keeps `sendAutomaticallyWhen` from sending the same message again, for ever. */
  *#end(ending: Ending): Generator<Chunk> {
    if (ending.type === "error") {
      return yield { type: "error", errorText: `${ending.error.code}: ${ending.error.message}` };
    }
    if (ending.type === "stopped") yield { type: "abort" };
    const { finishReason = ending.type === "waiting" ? "tool-calls" : "stop" } = ending.turn;
    const halted = ending.type === "stopped" || this.#idle;
    yield { type: "finish", finishReason: halted ? "interrupted" : finishReason };
  }
}

function leavesNoPart(chunk: Chunk): boolean {
  if ("transient" in chunk) return chunk.transient === true;
  return chunk.type === "finish-step" || chunk.type === "reset-step";
}

/** The steps from a call as the client has it to the call as stored. */
function* callChunks(
  part: ToolPart,
  old: ToolPart | undefined,
  withheld = false,
): Generator<Chunk> {
  const { toolCallId, approval, providerExecuted } = part;
  if (!old || old.state === "input-streaming") yield* inputChunks(part, old, withheld);
  if (approval && approval.id !== old?.approval?.id) {
    const { id: approvalId, descriptor: approvalDescriptor, requestReason: reason } = approval;
    const { isAutomatic, signature, inputSchemaInput } = approval;
    const request = { approvalId, approvalDescriptor, reason, isAutomatic, signature };
    yield { type: "tool-approval-request", toolCallId, ...request, inputSchemaInput };
  }
  if (approval?.approved !== undefined && approval.approved !== old?.approval?.approved) {
    const { id: approvalId, approved, reason } = approval;
    yield { type: "tool-approval-response", approvalId, approved, reason };
  }
  if (part.state === "output-denied") yield { type: "tool-output-denied", toolCallId };
  if (part.state !== "output-available" && part.state !== "output-error") return;
  const result = { toolCallId, providerExecuted, providerMetadata: part.resultProviderMetadata };
  yield part.state === "output-error"
    ? { type: "tool-output-error", ...result, errorText: part.errorText }
    : {
        type: "tool-output-available",
        ...result,
        output: part.output,
        preliminary: part.preliminary,
      };
}

/** `tool-input-available` makes the client run its own tools, so a call that is over, or withheld, gets none. */
function* inputChunks(
  part: ToolPart,
  old: ToolPart | undefined,
  withheld: boolean,
): Generator<Chunk> {
  const { input, ...named } = toolCallOf(part);
  const { toolCallId, title, toolMetadata, providerExecuted } = part;
  const dynamic = part.type === "dynamic-tool" || undefined;
  const providerMetadata = part.callProviderMetadata;
  const call = { ...named, dynamic, title, toolMetadata, providerExecuted, providerMetadata };
  if (part.state === "input-streaming") {
    if (!old) yield { type: "tool-input-start", ...call, inputEncoding: part.inputEncoding };
    const sent = old?.state === "input-streaming" ? old.rawInput : undefined;
    const inputTextDelta = part.rawInput?.slice(sent?.length);
    if (inputTextDelta) yield { type: "tool-input-delta", toolCallId, inputTextDelta };
  } else if (part.state === "output-error") {
    if (!old) yield { type: "tool-input-start", ...call };
    const { errorText } = part;
    yield { type: "tool-input-error", ...named, dynamic, input: input ?? null, errorText };
  } else if (isSettled(part) || withheld) {
    yield { type: "tool-input-start", ...call };
    yield { type: "tool-input-delta", toolCallId, inputTextDelta: JSON.stringify(input ?? null) };
  } else {
    yield { type: "tool-input-available", ...call, input };
  }
}
