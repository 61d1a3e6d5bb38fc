import { type Answer, unwrap } from "../core/protocol/errors.ts";
import { streamOf } from "../engine/byte-streams.ts";
import { errorBodyOf } from "../engine/faults.ts";
import type { Log } from "../system/log.ts";

/** JSON text on its way between a Worker and an object. */
export type RpcText = string | ReadableStream<Uint8Array>;

/** One RPC message holds 32 MiB, and a character may take two bytes of it. A stream has no limit. */
export const INLINE_CHARS = 4_000_000;

export function pack(value: unknown): RpcText {
  return packText(JSON.stringify(value) ?? "null");
}

/** Takes JSON text, whole or piece by piece. */
export function packText(text: string | Iterator<string, void>): RpcText {
  if (typeof text === "string") return packAgain(text)();
  return streamOf(() => {
    const { done, value } = text.next();
    return done ? null : new TextEncoder().encode(value);
  });
}

/** Gives a function that packs the text anew for each try, since a stream can be read only once. */
export function packAgain(text: string): () => RpcText {
  // A large text is kept only as bytes, so that neither side holds it beside its parsed value (F4).
  const held = text.length <= INLINE_CHARS ? text : new Blob([text]);
  return () => (typeof held === "string" ? held : held.stream());
}

export async function unpack(text: RpcText): Promise<string> {
  return typeof text === "string" ? text : new Response(text).text();
}

export async function answerOf<T>(task: () => T | Promise<T>, log: Log): Promise<Answer<T>> {
  try {
    return { ok: true, value: await task() };
  } catch (error) {
    return { ok: false, error: errorBodyOf(error, log) };
  }
}

/** A task's result or refusal, ready to cross RPC. */
export function toAnswer(task: () => unknown, log: Log): Promise<Answer<RpcText>> {
  return answerOf(async () => pack(await task()), log);
}

/** The JSON text of an answer. Throws its refusal. */
export function textOf(answer: Answer<RpcText>): Promise<string> {
  return unpack(unwrap(answer));
}
