import { BlobReader, type FileEntry, ZipReader } from "@zip.js/zip.js/lib/zip-core-custom.js";
import { refuse, StetError } from "../core/protocol/errors.ts";
import { JsonSplitter } from "../core/protocol/json-splitter.ts";

/** ChatGPT numbers its files when there are several. Open WebUI puts the time in the name. */
const CONVERSATIONS_FILE = /(^|\/)(conversations(-\d+)?|chat-export[^/]*)\.json$/i;

/** An object with one of these fields, and no `role`, is a conversation and not a message. */
const CONVERSATION_FIELDS = ["mapping", "chat_messages", "chat", "history", "messages"];

/** The most text that is held for one conversation. A server takes far less by default. */
const MAX_CHARS = 128 * 2 ** 20;

const EXPECTED = "An import is JSON or JSON Lines in UTF-8, or a ZIP that holds it.";

/** A JSON file that can be read more than once. */
interface Source {
  size: number;
  stream(): ReadableStream<Uint8Array>;
}

export interface Conversation {
  body: Blob;
  /** The title that the file gives it, if it is one of a list. */
  title: string | null;
  /** The share of the file that has been read, from 0 to 1. */
  read: number;
}

/** The conversations of a JSON file or a ZIP. It holds one at a time. */
export async function* conversationsIn(file: Blob): AsyncGenerator<Conversation, void> {
  try {
    const sources = (await file.slice(0, 2).text()) === "PK" ? await unzipped(file) : [file];
    const total = sources.reduce((sum, { size }) => sum + size, 0);
    let bytes = 0;
    for (const source of sources) {
      const layout = await layoutOf(source);
      if (layout === "whole") {
        const body = source === file ? file : await new Response(source.stream()).blob();
        bytes += source.size;
        yield { body, title: null, read: bytes / (total || 1) };
        continue;
      }
      const texts = textsOf(source, (count) => (bytes += count));
      for await (const { text, value } of layout === "list" ? itemsOf(texts) : linesOf(texts)) {
        const { title, name, chat } = Object(value);
        const given = [title, name, chat?.title].find((each) => each && typeof each === "string");
        yield { body: new Blob([text]), title: given ?? null, read: bytes / total };
      }
    }
  } catch (error) {
    if (error instanceof StetError) throw error;
    refuse("invalid", `${EXPECTED} ${(error as Error).message}`);
  }
}

async function unzipped(file: Blob): Promise<Source[]> {
  const entries = await new ZipReader(new BlobReader(file), { useWebWorkers: false }).getEntries();
  const files = entries.filter(
    (entry): entry is FileEntry =>
      /\.jsonl?$/i.test(entry.filename) && !entry.filename.startsWith("__MACOSX/"),
  );
  const named = files.filter(({ filename }) => CONVERSATIONS_FILE.test(filename));
  if (named.length === 0 && files.length !== 1) {
    refuse("invalid", "The ZIP holds no conversations.json.");
  }
  return (named.length > 0 ? named : files).map((entry) => ({
    size: entry.uncompressedSize,
    stream() {
      let fail: (cause: unknown) => void;
      const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
        start(controller) {
          fail = (cause) => controller.error(cause);
        },
      });
      entry.getData(writable, { checkSignature: true }).catch((cause) => fail(cause));
      return readable;
    },
  }));
}

/** Reads only as far as it must to tell a list of conversations, or one on each line, from the rest. */
async function layoutOf(source: Source): Promise<"list" | "lines" | "whole"> {
  const splitter = new JsonSplitter(EXPECTED);
  const fields: string[] = [];
  let first: unknown;
  for await (const text of textsOf(source)) {
    for (const piece of splitter.write(text)) {
      if (Array.isArray(first)) {
        return isConversation(Object.keys(Object(piece.value))) ? "list" : "whole";
      }
      if (piece.type === "value" && first) return isConversation(fields) ? "lines" : "whole";
      if (piece.type === "value") first = piece.value;
      if (piece.type !== "field") continue;
      if (piece.name === "format" && piece.value === "stet") return "whole";
      fields.push(piece.name);
    }
    requireRoom(splitter.heldChars);
  }
  // An account with no conversations exports an empty list.
  return Array.isArray(first) ? "list" : "whole";
}

function isConversation(fields: string[]): boolean {
  return !fields.includes("role") && CONVERSATION_FIELDS.some((name) => fields.includes(name));
}

async function* textsOf(source: Source, onRead?: (bytes: number) => void): AsyncGenerator<string> {
  const reader = source.stream().getReader();
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });
  // A runtime may give a whole file as one chunk, and progress would then jump.
  const step = Math.min(2 ** 16, Math.ceil(source.size / 100) || 1);
  try {
    for (let { value } = await reader.read(); value; { value } = await reader.read()) {
      for (let start = 0; start < value.length; start += step) {
        const bytes = value.subarray(start, start + step);
        onRead?.(bytes.length);
        yield decoder.decode(bytes, { stream: true });
      }
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

type Items = AsyncGenerator<{ text: string; value?: unknown }, void>;

async function* itemsOf(texts: AsyncIterable<string>): Items {
  const splitter = new JsonSplitter(EXPECTED);
  for await (const text of texts) {
    for (const piece of splitter.write(text)) {
      // The white space around an item depends on its place in the list, and its id must not.
      if (piece.type === "item") yield { value: piece.value, text: piece.text.trim() };
      else if (piece.type === "field") refuse("invalid", `${EXPECTED} Something follows the list.`);
    }
    requireRoom(splitter.heldChars);
  }
  Array.from(splitter.end());
}

async function* linesOf(texts: AsyncIterable<string>): Items {
  let line = "";
  for await (const text of texts) {
    for (const [index, stretch] of text.split(/[\r\n]/).entries()) {
      if (index > 0 && line.trim()) yield { text: line.trim() };
      line = index > 0 ? stretch : line + stretch;
    }
    requireRoom(line.length);
  }
  if (line.trim()) yield { text: line.trim() };
}

function requireRoom(chars: number): void {
  if (chars > MAX_CHARS) refuse("too_large", `A conversation is over ${MAX_CHARS} characters.`);
}
