import type { Context } from "hono";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { streamOf } from "../engine/byte-streams.ts";
import { systemClock, withTimeLimit } from "../runners/clock.ts";

/** What a request says of its body's length, which the runtime holds it to. */
export function lengthOf(c: Context): number | undefined {
  const length = c.req.header("Content-Length") ?? "";
  const isStated = /^\d+$/.test(length) && !c.req.header("Transfer-Encoding");
  return isStated ? Number(length) : undefined;
}

/**
 * Lends the request's body to `read`. If that fails, the rest is read and thrown away for a while:
 * a client that is cut off while it still sends sees a broken pipe, and not the refusal.
 */
export async function withBody<T>(
  c: Context,
  read: (body: ReadableStream<Uint8Array>) => Promise<T>,
): Promise<T> {
  const reader = (c.req.raw.body ?? new Blob([]).stream()).getReader();
  let isLent = true;
  const next = async (): Promise<Uint8Array | null> => (await reader.read()).value ?? null;
  let reading: Promise<Uint8Array | null> | undefined;
  const lent = streamOf(() => {
    if (!isLent) return null;
    reading = next();
    return reading;
  });
  try {
    return await read(lent);
  } catch (error) {
    isLent = false;
    const discard = async (): Promise<void> => {
      await reading;
      while (await next());
    };
    await withTimeLimit(systemClock, FIXED_LIMITS.discardMs, discard(), Error).catch(() => {});
    throw error;
  }
}
