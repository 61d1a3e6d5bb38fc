import type { AsyncTools } from "../core/fold/fold.ts";
import type { Chunk } from "../core/protocol/types.ts";

/** A call, by the id that the session knows it by. */
export interface CallPlace {
  toolCallId: string;
  /** Set if it is made inside another call, as by a tool's own model (E14). */
  parentToolCallId?: string;
}

/**
 * Distinguishes the main model's calls from those made inside a tool, which the AI SDK does not do. The main
 * model's calls come through the reply's stream, and those of one step share their `messages`.
 */
export class CallNesting {
  /** Calls that the reply's stream has shown and that have not started. */
  readonly #expected = new Set<string>();
  /** The main model's running calls, each with the messages of its step. */
  readonly #running = new Map<string, unknown>();
  /** Running calls that the main loop no longer waits for: the AI SDK's async tools. */
  readonly #inBackground = new Set<string>();
  #nestedCalls = 0;

  /** Whether the main loop waits for a tool, so that a model call can only be that tool's own. */
  get isInsideTool(): boolean {
    return [...this.#running.keys()].some((id) => !this.#inBackground.has(id));
  }

  see(chunk: Chunk): void {
    if (chunk.type === "tool-input-available") this.#expected.add(chunk.toolCallId);
    if (chunk.type !== "finish-step") return;
    for (const { toolCallId } of (chunk as AsyncTools).runningToolResults ?? [])
      this.#inBackground.add(toolCallId);
  }

  start(toolCallId: string, messages: unknown): CallPlace {
    const parentToolCallId = [...this.#running.keys()].at(-1);
    const isSibling = [...this.#running.values()].includes(messages);
    if (this.#expected.delete(toolCallId) || isSibling || parentToolCallId === undefined) {
      this.#running.set(toolCallId, messages);
      return { toolCallId };
    }
    // Another model numbers its calls by itself, so its ids may be the main model's too.
    return { toolCallId: `${parentToolCallId}_nested_${++this.#nestedCalls}`, parentToolCallId };
  }

  end(toolCallId: string): void {
    this.#running.delete(toolCallId);
    this.#inBackground.delete(toolCallId);
  }
}
