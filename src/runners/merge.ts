import type { Chunk } from "../core/protocol/types.ts";

/**
 * Appends a chunk, or merges it into the last one when both are deltas of the same part. Either
 * way the list folds to the same message. Only the array is changed, never a chunk.
 */
export function pushChunk(chunks: Chunk[], chunk: Chunk): void {
  if (isProgress(chunk)) {
    // Only the newest progress of each call is sent (E13).
    const at = chunks.findLastIndex(
      (old) => "toolCallId" in old && old.toolCallId === chunk.toolCallId,
    );
    if (at >= 0 && isProgress(chunks[at] as Chunk)) chunks.splice(at, 1);
  }
  const last = chunks.at(-1);
  const both = last && merged(last, chunk);
  if (both) chunks[chunks.length - 1] = both;
  else chunks.push(chunk);
}

/** A tool's preliminary output, which the next one replaces. */
export function isProgress(chunk: Chunk): chunk is Chunk & { type: "tool-output-available" } {
  return chunk.type === "tool-output-available" && chunk.preliminary === true;
}

function merged(last: Chunk, next: Chunk): Chunk | null {
  if (next.type === "tool-input-delta") {
    if (last.type !== next.type || last.toolCallId !== next.toolCallId) return null;
    return { ...last, inputTextDelta: last.inputTextDelta + next.inputTextDelta };
  }
  if (next.type !== "text-delta" && next.type !== "reasoning-delta") return null;
  if (last.type !== next.type || last.id !== next.id) return null;
  const { providerMetadata } = next;
  return { ...last, delta: last.delta + next.delta, ...(providerMetadata && { providerMetadata }) };
}
