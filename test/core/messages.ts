import { foldChunks } from "../../src/core/fold/fold.ts";
import type { Chunk, Message } from "../../src/core/protocol/types.ts";
import type { Entry, Note } from "../../src/core/session/entries.ts";
import type { Json } from "../support/caller.ts";

export function message(role: Message["role"], parts: Json[], fields: Json = {}): Message {
  const place = { turnId: null, author: null, createdAt: 0, position: 0 };
  return { id: "m", role, parts, ...place, status: "complete", remembered: true, ...fields };
}

export const EMPTY_DRAFT = message("assistant", [], { id: "draft", status: "draft" });

export function fold(...chunks: Json[]): Json[] {
  return foldChunks(EMPTY_DRAFT, chunks as Chunk[]).parts;
}

export function text(value: string, fields: Json = {}): Json {
  return { type: "text", text: value, ...fields };
}

export function call(toolCallId: string, fields: Json = {}): Json {
  const result = "state" in fields ? {} : { state: "output-available", output: "ok" };
  return { type: "tool-pay", toolCallId, input: { cents: 5 }, ...result, ...fields };
}

export function input(turnId: string | null, ...parts: Json[]): Json {
  return { message: message("user", parts.map(asPart), { id: `in-${turnId}`, turnId }) };
}

export function reply(turnId: string, ...parts: Json[]): Json {
  return { message: message("assistant", parts.map(asPart), { id: `re-${turnId}`, turnId }) };
}

export function note(turnId: string | null, value: Note): Json {
  return { note: value, turnId };
}

/** Links what `input`, `reply` and `note` made into a chain. */
export function chain(links: Json[]): Entry[] {
  return links.map((link, at) => ({ ...link, position: at + 1, parent: at }));
}

/** A prompt as one list of parts. A message may grow, so this is what a later prompt extends. */
export function flat(prompt: Json[]): Json[] {
  return prompt.flatMap(({ role, content }) => content.map((part: Json) => ({ role, ...part })));
}

function asPart(part: Json): Json {
  return typeof part === "string" ? text(part) : part;
}
