import { type Answer, unwrap } from "../core/errors.ts";
import type { Log } from "../runners/log.ts";
import { errorBodyOf } from "./faults.ts";

/** JSON text on its way between a Worker and an object. */
export type Parcel = string | ReadableStream<Uint8Array>;

/** One RPC message holds 32 MiB, and a character may take two bytes of it. A stream has no limit. */
const INLINE_CHARS = 4_000_000;

export function pack(value: unknown): Parcel {
  const text = JSON.stringify(value) ?? "null";
  return text.length <= INLINE_CHARS ? text : new Blob([text]).stream();
}

export async function unpack(parcel: Parcel): Promise<string> {
  return typeof parcel === "string" ? parcel : new Response(parcel).text();
}

export async function attempt<T>(task: () => T | Promise<T>, log: Log): Promise<Answer<T>> {
  try {
    return { ok: true, value: await task() };
  } catch (error) {
    return { ok: false, error: errorBodyOf(error, log) };
  }
}

/** A task's result or refusal, ready to cross RPC. */
export function toAnswer(task: () => unknown, log: Log): Promise<Answer<Parcel>> {
  return attempt(async () => pack(await task()), log);
}

/** The JSON text of an answer. Throws its refusal. */
export function textOf(answer: Answer<Parcel>): Promise<string> {
  return unpack(unwrap(answer));
}
