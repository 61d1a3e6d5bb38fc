import { Fault } from "../core/protocol/errors.ts";
import { byteLength } from "../core/protocol/json.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Caller } from "../core/session/access.ts";
import { streamOf } from "../engine/byte-streams.ts";
import type { Engine } from "../engine/engine.ts";
import type { Clock } from "../system/clock.ts";
import { INLINE_CHARS, type RpcText } from "./rpc.ts";

const PIECE_BYTES = 256 * 1024;

/**
 * Answers a query. A large answer is held for as long as its reader takes, so it is only measured at first,
 * and read again when the isolate has room for it (F4).
 */
export async function answerRead(engine: Engine, caller: Caller, query: unknown): Promise<RpcText> {
  const read = async (given: unknown): Promise<string> =>
    JSON.stringify(await engine.query(caller, given)) ?? "null";
  const first = await read(query).then((text) =>
    text.length <= INLINE_CHARS ? text : byteLength(text),
  );
  if (typeof first === "string") return first;

  const { platform } = engine;
  const release = await platform.heavyWork.reserveAnswer(platform, first);
  const { waitMs: _waited, ...again } = query as Record<string, unknown>;
  try {
    return streamWhileRead(new TextEncoder().encode(await read(again)), platform, release);
  } catch (error) {
    release();
    throw error;
  }
}

/** Lets go of the bytes, and calls `done`, when they are all read or their reader is too slow. */
function streamWhileRead(
  bytes: Uint8Array | null,
  clock: Clock,
  done: () => void,
): ReadableStream<Uint8Array> {
  const end = (): void => {
    bytes = null;
    cancelTimer();
    done();
  };
  let cancelTimer = clock.setTimer(FIXED_LIMITS.bodyStallMs, end);
  let at = 0;
  return streamOf(() => {
    if (!bytes) throw new Fault("The answer was read too slowly.");
    if (at >= bytes.length) {
      end();
      return null;
    }
    cancelTimer();
    cancelTimer = clock.setTimer(FIXED_LIMITS.bodyStallMs, end);
    at += PIECE_BYTES;
    return bytes.slice(at - PIECE_BYTES, at);
  }, end);
}
