import { refuse, StetError } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { type Clock, withTimeLimit } from "../system/clock.ts";

/** A request's body as it arrives. A body that stalls or is cut off is refused. */
export async function* chunksOf(
  body: ReadableStream<Uint8Array>,
  clock: Clock,
): AsyncGenerator<Uint8Array, void> {
  const reader = body.getReader();
  const stalled = (): Error => new StetError("invalid", "The body stopped arriving.");
  try {
    for (;;) {
      const next = reader.read().catch(() => refuse("invalid", "The body broke off."));
      const { done, value } = await withTimeLimit(clock, FIXED_LIMITS.bodyStallMs, next, stalled);
      if (done) return;
      yield value;
    }
  } finally {
    reader.releaseLock();
  }
}

/**
 * The same bytes in pieces of one size, but for the last. The buffer is reused, so a piece is valid only
 * until the next is read.
 */
export async function* inPieces(
  chunks: AsyncIterable<Uint8Array>,
  size: number,
): AsyncGenerator<Uint8Array, void> {
  const piece = new Uint8Array(size);
  let filled = 0;
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; ) {
      if (filled === size) {
        yield piece;
        filled = 0;
      }
      const taken = chunk.subarray(at, at + size - filled);
      piece.set(taken, filled);
      filled += taken.length;
      at += taken.length;
    }
  }
  yield piece.subarray(0, filled);
}

/** A piece is asked for only when the last has been taken. A fault breaks the stream off. */
export function streamOf(
  nextPiece: () => Uint8Array | null | Promise<Uint8Array | null>,
  cancel?: () => void,
): ReadableStream<Uint8Array> {
  return new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        const piece = await nextPiece();
        if (piece) controller.enqueue(piece);
        else controller.close();
      },
      cancel,
    },
    { highWaterMark: 0 },
  );
}
