import { EXPORT_HEADER } from "../../core/archive/export-schema.ts";
import { fromExport } from "../../core/archive/from-export.ts";
import type { ArchiveItem } from "../../core/archive/items.ts";
import type { ImportContext } from "../../core/archive/reading.ts";
import { refuse } from "../../core/protocol/errors.ts";
import { byteLength, isDeeper } from "../../core/protocol/json.ts";
import { fromMessages } from "./from-messages.ts";

/** The levels that a file may put around a value of the greatest depth. */
const WRAPPING_DEPTH = 12;

/** Checks a whole file, and returns what the new session is to hold. Nothing in it is run. */
export function readImport(text: string, context: ImportContext): ArchiveItem[] {
  const { importBytes, importMessages, jsonDepth } = context.limits;
  if (byteLength(text) > importBytes) {
    refuse("too_large", `The import is over the limit of ${importBytes} bytes.`);
  }
  const json = parseFile(text);
  if (isDeeper(json, jsonDepth + WRAPPING_DEPTH)) {
    refuse("too_large", `JSON is nested more than ${jsonDepth} levels deep.`);
  }
  const file: Record<string, unknown> = Array.isArray(json) ? { messages: json } : Object(json);
  const { messages, title } = file;
  if (!Array.isArray(messages)) {
    refuse("invalid", "Expected an array of messages, or an object with one under `messages`.");
  }
  if (messages.length > importMessages) {
    refuse("too_large", `An import holds at most ${importMessages} messages.`);
  }
  return file.format === EXPORT_HEADER.format
    ? fromExport(file, context)
    : fromMessages(messages, title, context);
}

/** A file is too long to search by eye, so the parser's own message, with its place, is passed on. */
function parseFile(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const cause = (error as SyntaxError).message.replace(/\s+/g, " ").toWellFormed();
    return refuse("invalid", `An import is one JSON value, in UTF-8. ${cause}`);
  }
}
