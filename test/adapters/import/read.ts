import { ImportReader } from "../../../src/adapters/import/read-import.ts";
import { DEFAULT_LIMITS } from "../../../src/core/protocol/limits.ts";

/** Reads a file, given as text or as a value, with no server. */
export function read(file: unknown) {
  let ids = 0;
  const text = typeof file === "string" ? file : JSON.stringify(file);
  const reader = new ImportReader({
    owner: { id: "ann" },
    limits: DEFAULT_LIMITS,
    now: 1,
    newId: () => `new${++ids}`,
  });
  const items = [...reader.write(text, Buffer.byteLength(text)), ...reader.end()];
  const { imported } = reader;
  const stored = JSON.parse(JSON.stringify(items));
  const messages = stored.flatMap(({ value }) => value?.message ?? []);
  return { ...imported, messages, parts: messages.map(({ parts }) => parts) };
}

export const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
export const text = (value) => ({ type: "text", text: value });
