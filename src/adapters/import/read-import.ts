import * as z from "zod";
import { EXPORT_HEADER, exportHead, isExportList } from "../../core/archive/export-schema.ts";
import { FilePieceReader, isFilePiece } from "../../core/archive/file-pieces.ts";
import { ExportReader } from "../../core/archive/from-export.ts";
import type { ArchiveItem } from "../../core/archive/items.ts";
import { type ImportContext, parseAt } from "../../core/archive/reading.ts";
import { fileIdsIn, fileIdsInJson } from "../../core/files/reference.ts";
import { refuse, StetError } from "../../core/protocol/errors.ts";
import { byteLength, isDeeper } from "../../core/protocol/json.ts";
import { type JsonPiece, JsonSplitter, setField } from "../../core/protocol/json-splitter.ts";
import { FIXED_LIMITS, type Limits } from "../../core/protocol/limits.ts";
import { branchesOf } from "./branches.ts";
import { readChatGpt } from "./chatgpt.ts";
import { readClaude } from "./claude.ts";
import { readContent } from "./content.ts";
import { fromMessages } from "./from-messages.ts";
import { isObject, LeftOut } from "./left-out.ts";
import { readOpenWebUi } from "./open-webui.ts";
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
  "ModelMessages, OpenAI Chat, Anthropic Messages, LangChain's serialised messages, and one " +
  "conversation from a data export of ChatGPT, Claude or Open WebUI.";

const SEVERAL =
  "The file holds several conversations, and this route takes one. Send each item of the list to " +
  "a session of its own, or give the whole file to `importConversations` from `stet/import`.";

/** The chat services whose data exports are read, each with the field that holds its messages. */
const SERVICES = [
  { format: "chatgpt", read: readChatGpt, messagesOf: (file) => file.mapping },
  { format: "claude", read: readClaude, messagesOf: (file) => file.chat_messages },
  {
    format: "open-webui",
    read: readOpenWebUi,
    messagesOf: (file) => Object(Object(file.chat ?? file).history).messages,
  },
] satisfies { format: Format; read: unknown; messagesOf(file: Fields): unknown }[];

/** A request to Anthropic has its `system` beside the messages. The AI SDK's has either name. */
const prompt = ifValid(z.union([text, z.array(z.object({ type: z.literal("text"), text }))]));
const wrapper = z.object({
  messages: anything,
  title: anything,
  system: prompt,
  instructions: prompt,
});

/**
 * Checks a file as it arrives, and gives what the new session is to hold. Nothing in it is run. An
 * export's records, and stored files, are passed on one by one. All else is held until the end.
 */
export class ImportReader {
  readonly #context: ImportContext;
  readonly #splitter = new JsonSplitter("An import is one JSON value, or JSON Lines, in UTF-8.");
  readonly #leftOut = new LeftOut();
  readonly #files = new FilePieceReader();
  readonly #export: ExportReader;
  readonly #values: unknown[] = [];
  #list = { name: "", items: [] as unknown[], count: 0 };
  #format: Format = "stet";
  /** The stored files that something refers to, and those that have come. */
  readonly #fileIds = { named: new Set<string>(), held: new Set<string>() };
  #bytes = 0;
  #heldBytes = 0;

  constructor(context: ImportContext) {
    this.#context = context;
    this.#export = new ExportReader(context, this.#leftOut);
  }

  /** Takes the next stretch of text, which came as that many bytes. */
  *write(text: string, bytes: number): Generator<ArchiveItem, void> {
    const { importBytes, replyBytes, exportBytes } = this.#context.limits;
    this.#bytes += bytes;
    this.#heldBytes += bytes;
    for (const piece of this.#splitter.write(text)) yield* this.#take(piece);
    const { heldChars } = this.#splitter;
    if (this.#bytes > Math.max(exportBytes, importBytes)) refuseSize(exportBytes);
    const recordChars = Math.max(importBytes, replyBytes + 2 * FIXED_LIMITS.envelopeBytes);
    // A character is at most three bytes.
    if (this.#heldBytes - 3 * heldChars > importBytes || heldChars > recordChars) {
      refuseSize(importBytes);
    }
  }

  /** What to say of the file, once `end` has run. */
  get imported(): Imported {
    return { format: this.#format, leftOut: this.#leftOut.list() };
  }

  *end(): Generator<ArchiveItem, void> {
    const { limits } = this.#context;
    for (const piece of this.#splitter.end()) yield* this.#take(piece);
    if (this.#heldBytes > limits.importBytes) refuseSize(limits.importBytes);
    this.#files.end();
    const { named, held } = this.#fileIds;
    for (const id of named) {
      if (!held.has(id)) this.#leftOut.add("files", "a stored file that the import does not hold");
    }
    for (let left = this.#splitter.roundedIntegers; left > 0; left--)
      this.#leftOut.add("a number", "an integer over 2^53, whose last digits are rounded");
    const values = this.#values.splice(0);
    if (values.length === 0)
      refuse("invalid", "The file is empty. An import is one JSON value, or JSON Lines.");
    this.#requireDepth(values.length === 1 ? values[0] : values);
    const file = conversationIn(values.length === 1 ? values[0] : values);
    const service = serviceOf(file);
    if (file.format === EXPORT_HEADER.format) yield* this.#export.end(file as File);
    else if (service) {
      this.#format = service.format;
      requireMessageCount(Object.keys(Object(service.messagesOf(file))).length, limits);
      const conversation = service.read(file, this.#leftOut);
      const { title } = conversation;
      yield* fromMessages(branchesOf(conversation), title, this.#context, this.#leftOut);
    } else this.#format = yield* readMessages(file as File, this.#context, this.#leftOut);
  }

  *#take(piece: JsonPiece): Generator<ArchiveItem, void> {
    const { value } = piece;
    const fileIds = piece.type === "item" ? fileIdsInJson(piece.text) : fileIdsIn(value);
    for (const id of fileIds) this.#fileIds.named.add(id);
    if (piece.type === "item") return yield* this.#takeItem(piece);
    const name = piece.type === "field" ? piece.name : "";
    if (Array.isArray(value)) this.#list = { name, items: value, count: 0 };
    if (piece.type === "value") {
      if (this.isExport) refuse("invalid", "Something follows the export.");
      if (isConversation(this.#values[0])) refuse("invalid", SEVERAL);
      requireMessageCount(this.#values.push(value), this.#context.limits);
      return;
    }
    setField(this.#values.at(-1), name, value);
    if (name === "version" && this.isExport) parseAt(name, exportHead.shape.version, value);
  }

  *#takeItem({ value, text }: JsonPiece & { type: "item" }): Generator<ArchiveItem, void> {
    const { name, items } = this.#list;
    const path = `${name}.${this.#list.count++}`;
    if (name === "" && isConversation(items[0])) refuse("invalid", SEVERAL);
    if (name === "messages" || name === "")
      requireMessageCount(this.#list.count, this.#context.limits);
    if (name === "files" && (this.isExport || isFilePiece(value))) {
      this.#heldBytes -= byteLength(text);
      const filePiece = this.#files.read(path, value);
      this.#fileIds.held.add(filePiece.id);
      yield { kind: "files", value: filePiece };
    } else if (this.isExport && isExportList(name)) {
      this.#heldBytes -= byteLength(text);
      this.#requireDepth([[value]]);
      yield* this.#export.add(name, path, value);
    } else items.push(value);
  }

  get isExport(): boolean {
    return Object(this.#values[0]).format === EXPORT_HEADER.format;
  }

  #requireDepth(json: unknown): void {
    const { jsonDepth } = this.#context.limits;
    if (isDeeper(json, jsonDepth + WRAPPING_DEPTH)) {
      refuse("too_large", `JSON is nested more than ${jsonDepth} levels deep.`);
    }
  }
}

function refuseSize(limit: number): never {
  return refuse("too_large", `The import is over the limit of ${limit} bytes.`);
}

function requireMessageCount(count: number, { importMessages }: Limits): void {
  if (count > Math.max(importMessages, 1)) {
    refuse("too_large", `An import holds at most ${importMessages} messages.`);
  }
}

function* readMessages(
  file: File,
  context: ImportContext,
  leftOut: LeftOut,
): Generator<ArchiveItem, Format> {
  requireMessageCount(file.messages.length, context.limits);
  const findings: Findings = { leftOut };
  const transcript = transcriptOf(saidIn(file, findings), findings, context.limits);
  yield* fromMessages(transcript, file.title, context, leftOut);
  // Plain text is written alike in several formats.
  return findings.format ?? (file.system ? "anthropic" : "openai-chat");
}

type Fields = Record<string, unknown>;
type File = Fields & { messages: unknown[] };

function serviceOf(file: Fields): (typeof SERVICES)[number] | undefined {
  return SERVICES.find(({ messagesOf }) => isObject(messagesOf(file)));
}

function isConversation(json: unknown): json is Fields {
  if (!isObject(json) || json.role) return false;
  return Array.isArray(json.messages) || serviceOf(json) !== undefined;
}

/** JSON Lines of one line are a lone message. */
function conversationIn(json: unknown): Fields {
  if (isConversation(json) || Array.isArray(Object(json).messages)) return json as Fields;
  const { role, type } = Object(json);
  if (role || type) return { messages: [json] };
  if (!Array.isArray(json)) {
    refuse(
      "invalid",
      `Expected an array of messages, or an object with one under \`messages\`. ${ACCEPTED}`,
    );
  }
  return isConversation(json[0]) ? json[0] : { messages: json };
}

function* saidIn(file: File, findings: Findings): Generator<Said, void> {
  const given = findings.leftOut.parse("", wrapper, file);
  for (const path of ["system", "instructions"] as const) {
    const into = emptyContent();
    readContent(given[path], { path, into, findings });
    if (into.parts.length > 0) yield { path, role: "system", given: {}, ...into };
  }
  for (const [index, raw] of file.messages.entries()) {
    // What has been read need not be held (F4).
    file.messages[index] = undefined;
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
