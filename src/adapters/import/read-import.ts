import * as z from "zod";
import { EXPORT_HEADER } from "../../core/archive/export-schema.ts";
import type { ArchiveItem } from "../../core/archive/items.ts";
import type { ImportContext } from "../../core/archive/reading.ts";
import { refuse, StetError } from "../../core/protocol/errors.ts";
import { byteLength, isDeeper } from "../../core/protocol/json.ts";
import { readContent } from "./content.ts";
import { fromMessages } from "./from-messages.ts";
import { LeftOut } from "./left-out.ts";
import { parseFile } from "./parse-file.ts";
import { readMessage } from "./read-message.ts";
import {
  anything,
  emptyContent,
  type Findings,
  type Format,
  ifValid,
  type Said,
  text,
} from "./said.ts";
import { readExport } from "./stet-export.ts";
import { transcriptOf } from "./transcript.ts";

/** What an import's answer says of the file. */
export interface Imported {
  format: Format;
  leftOut: string[];
}

/** The levels that a file may put around a value of the greatest depth. */
const WRAPPING_DEPTH = 12;

const ACCEPTED =
  "The accepted formats are a Stet export, the AI SDK's UIMessages (version 4 on) and " +
  "ModelMessages, OpenAI Chat, Anthropic Messages and LangChain's serialised messages.";

/** A request to Anthropic has its `system` beside the messages. The AI SDK's has either name. */
const prompt = ifValid(z.union([text, z.array(z.object({ type: z.literal("text"), text }))]));
const wrapper = z.object({
  messages: anything,
  title: anything,
  system: prompt,
  instructions: prompt,
});

/** Checks a whole file, and returns what the new session is to hold. Nothing in it is run. */
export function readImport(
  text: string,
  context: ImportContext,
): { items: ArchiveItem[]; imported: Imported } {
  const { importBytes, importMessages, jsonDepth } = context.limits;
  if (byteLength(text) > importBytes) {
    refuse("too_large", `The import is over the limit of ${importBytes} bytes.`);
  }
  const json = parseFile(text, importMessages + 1);
  if (isDeeper(json, jsonDepth + WRAPPING_DEPTH)) {
    refuse("too_large", `JSON is nested more than ${jsonDepth} levels deep.`);
  }
  const file = withMessages(json);
  if (file.messages.length > importMessages) {
    refuse("too_large", `An import holds at most ${importMessages} messages.`);
  }

  const leftOut = new LeftOut();
  if (file.format === EXPORT_HEADER.format) {
    const items = readExport(file, context, leftOut);
    return { items, imported: { format: "stet", leftOut: leftOut.list() } };
  }
  const findings: Findings = { leftOut };
  const transcript = transcriptOf(saidIn(file, findings), findings, context.limits);
  const items = fromMessages(transcript, file.title, context, leftOut);
  // Plain text is written alike in several formats.
  const format = findings.format ?? (file.system ? "anthropic" : "openai-chat");
  return { items, imported: { format, leftOut: leftOut.list() } };
}

type File = Record<string, unknown> & { messages: unknown[] };

/** JSON Lines of one line are a lone message. */
function withMessages(json: unknown): File {
  const isConversation = (item: unknown): boolean => Array.isArray(Object(item).messages);
  if (isConversation(json)) return json as File;
  const { role, type } = Object(json);
  if (role || type) return { messages: [json] };
  if (!Array.isArray(json)) {
    refuse(
      "invalid",
      `Expected an array of messages, or an object with one under \`messages\`. ${ACCEPTED}`,
    );
  }
  if (json.length === 0 || !json.every((item) => isConversation(item) && !item.role)) {
    return { messages: json };
  }
  return json.length === 1
    ? json[0]
    : refuse(
        "invalid",
        `The file holds ${json.length} conversations. Import each to a session of its own.`,
      );
}

function* saidIn(file: File, findings: Findings): Generator<Said, void> {
  const given = findings.leftOut.parse("", wrapper, file);
  for (const path of ["system", "instructions"] as const) {
    const into = emptyContent();
    readContent(given[path], { path, into, findings });
    if (into.parts.length > 0) yield { path, role: "system", given: {}, ...into };
  }
  for (const [index, raw] of file.messages.entries()) {
    const said = namingFormats(() => readMessage(`messages.${index}`, raw, findings));
    if (said) yield said;
  }
}

/** A message that no reader takes may be of another format altogether. */
function namingFormats<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof StetError)) throw error;
    return refuse("invalid", `${error.message.replace(/\.$/, "")}. ${ACCEPTED}`);
  }
}
