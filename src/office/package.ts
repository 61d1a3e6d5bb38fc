import { type FileEntry, Reader, ZipReader } from "@zip.js/zip.js/lib/zip-core-custom.js";
import { Parser } from "saxen";
import type { DocumentFile } from "../core/files/documents.ts";

// A small ZIP can unpack to gigabytes, so each of these is checked as the file is read.
const MAX_ENTRIES = 10_000;
const MAX_DIRECTORY_BYTES = 4 * 2 ** 20;
const MAX_XML_BYTES = 32 * 2 ** 20;
/** Opening a part counts as this much, since many links can lead to one that is empty. */
const PART_BYTES = 1_024;
const MAX_TOKEN_CHARS = 2 * 2 ** 20;
const MAX_DEPTH = 256;

/** What to do with XML as it is parsed. Names come without their prefix. */
export interface XmlHandlers {
  open?(name: string, attribute: (name: string) => string | undefined): void;
  close?(name: string): void;
  text?(text: string): void;
  /** Asked before each stretch of the XML is parsed. */
  isDone?(): boolean;
}

class DocumentBytes extends Reader<DocumentFile> {
  readonly #file: DocumentFile;

  constructor(file: DocumentFile) {
    super(file);
    this.#file = file;
    this.size = file.size;
  }

  override async readUint8Array(start: number, length: number): Promise<Uint8Array> {
    if (length > MAX_DIRECTORY_BYTES) throw new Error("The ZIP's directory is too large.");
    return this.#file.slice(start, start + length);
  }
}

/** An Office or OpenDocument file, which is a ZIP of XML parts. Pictures are never unpacked. */
export class Package {
  readonly #entries = new Map<string, FileEntry>();
  #bytes = 0;

  static async open(file: DocumentFile): Promise<Package> {
    const opened = new Package();
    const zip = new ZipReader(new DocumentBytes(file), { useWebWorkers: false });
    let count = 0;
    for await (const entry of zip.getEntriesGenerator()) {
      if (++count > MAX_ENTRIES) throw new Error("The ZIP has too many entries.");
      if (!entry.directory) opened.#entries.set(entry.filename, entry);
    }
    return opened;
  }

  has(name: string): boolean {
    return this.#entries.has(name);
  }

  sizeOf(name: string): number {
    return this.#entries.get(name)?.uncompressedSize ?? 0;
  }

  names(pattern: RegExp): string[] {
    return [...this.#entries.keys()].filter((name) => pattern.test(name));
  }

  /** Unpacks a part a stretch at a time, and no further than the caller reads. */
  async *texts(name: string): AsyncGenerator<string, void> {
    const entry = this.#entries.get(name);
    if (!entry) throw new Error("The file lacks one of its parts.");
    const decoder = new TextDecoder();
    this.#count(PART_BYTES);
    for await (const bytes of chunksOfEntry(entry)) {
      this.#count(bytes.length);
      yield decoder.decode(bytes, { stream: true });
    }
  }

  #count(bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes > MAX_XML_BYTES) throw new Error("The file unpacks to too much.");
  }

  parse(name: string, handlers: XmlHandlers): Promise<void> {
    return parseXml(this.texts(name), handlers);
  }
}

/** Throws if the XML is malformed. It expands no entity that the XML itself declares. */
export async function parseXml(
  texts: AsyncIterable<string> | Iterable<string>,
  handlers: XmlHandlers,
): Promise<void> {
  const localName = (name: string): string => name.slice(name.indexOf(":") + 1);
  let [depth, unparsed] = [0, 0];
  const parser = new Parser();
  parser.on("openTag", (name, attributes, decode) => {
    if (++depth > MAX_DEPTH) throw new Error("The XML is nested too deeply.");
    unparsed = 0;
    handlers.open?.(localName(name), (wanted) => {
      const value = attributes()[wanted];
      return value && decode(value);
    });
  });
  parser.on("closeTag", (name) => {
    depth--;
    handlers.close?.(localName(name));
  });
  parser.on("text", (text, decode) => handlers.text?.(decode(text)));
  parser.on("cdata", (text) => handlers.text?.(text));
  for await (const text of texts) {
    if (handlers.isDone?.()) return;
    if (unparsed > MAX_TOKEN_CHARS) throw new Error("One value in the XML is too long.");
    unparsed += text.length;
    parser.write(text);
  }
  parser.end();
}

async function* chunksOfEntry(entry: FileEntry): AsyncGenerator<Uint8Array, void> {
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const reader = readable.getReader();
  const written = entry.getData(writable);
  // zip.js can fail before it touches the stream, which would then never end.
  written.catch(() => reader.cancel()).catch(() => {});
  try {
    for (let { value } = await reader.read(); value; { value } = await reader.read()) yield value;
    await written;
  } finally {
    reader.cancel().catch(() => {});
  }
}
