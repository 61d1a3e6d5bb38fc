import type { FileUIPart } from "ai";
import { bytesOfBase64, bytesOfDataUrl } from "../protocol/data-url.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Entry } from "../session/entries.ts";
import type { Records } from "../session/records.ts";
import { mapOutputFiles } from "./file-parts.ts";
import { BARE, mapStrings, nestedUrl } from "./nested.ts";
import { FileDigest, storeBytes } from "./pieces.ts";
import { bytesOfFile, bytesOfUrl, FILE_URL_PREFIX } from "./reference.ts";

const { inlineFileBytes } = FIXED_LIMITS;

const CONTENT_FIELDS = ["url", "mediaType", "output", "data", "parts"];

type FileSink = Pick<Records["files"], "typeOf" | "begin" | "addPiece">;

/** A value with each large file named as the store would name it. Nothing is stored. */
export function withFileIds<T>(value: T): T {
  return new InlineFiles({ files: { typeOf: () => "", begin() {}, addPiece() {} } }).from(value);
}

/** Moves the large files that values hold inline to the store, and gives values that refer to them (F1). */
export class InlineFiles {
  readonly #files: FileSink;
  readonly #ids = new Set<string>();

  constructor({ files }: { files: FileSink }) {
    this.#files = files;
  }

  /** The size of the files that it has seen, each counted once. */
  get bytes(): number {
    return [...this.#ids].reduce((total, id) => total + bytesOfFile(id), 0);
  }

  /** Takes each large `data:` URL, wherever it is, and the bare base64 of a file that is stored. */
  from<T>(value: T): T {
    return mapStrings(value, (text, key, owner) => {
      if (text.length <= inlineFileBytes) return text;
      if (!text.startsWith("data:")) return this.#nameOf(text) ?? text;
      const { mediaType } = owner;
      const isPart = key === "url" && typeof mediaType === "string";
      const type = isPart ? mediaType : (/^data:([^,]{0,255}?)(;base64)?,/i.exec(text)?.[1] ?? "");
      const id = this.#store(text, type);
      if (id === undefined) return text;
      return isPart ? FILE_URL_PREFIX + id : nestedUrl(id, type);
    });
  }

  /** Takes the files in what a tool's `toModelOutput` made. Call it before `from` sees the output. */
  fromModelOutput(modelOutput: unknown): unknown {
    return mapOutputFiles(modelOutput, (file): FileUIPart => {
      const id = this.#store(file.url, file.mediaType);
      return id === undefined ? file : { ...file, url: FILE_URL_PREFIX + id };
    });
  }

  /** For a part or a chunk. A call's input is left as it is, since the input identifies the call. */
  fromPart<T extends object>(part: T): T {
    const name = "resultProviderMetadata" in part ? "resultProviderMetadata" : "providerMetadata";
    const metadata = Reflect.get(part, name) as { stet?: { modelOutput?: unknown } } | undefined;
    const before = metadata?.stet?.modelOutput;
    const modelOutput = this.fromModelOutput(before);
    const converted = { [name]: { ...metadata, stet: { ...metadata?.stet, modelOutput } } };
    const content = Object.entries(part).filter(([field]) => CONTENT_FIELDS.includes(field));
    return {
      ...part,
      ...this.from(Object.fromEntries(content)),
      ...(modelOutput !== before && converted),
    };
  }

  fromEntry(entry: Entry): Entry {
    const { message, note } = entry;
    if (message) {
      return {
        ...entry,
        message: { ...message, parts: message.parts.map((part) => this.fromPart(part)) },
      } as Entry;
    }
    if (note.kind !== "late-result") return entry;
    return { ...entry, note: { ...note, effect: this.fromPart(note.effect) } } as Entry;
  }

  #nameOf(base64: string): string | undefined {
    const bytes = /^[\w+/]{256}/.test(base64) ? bytesOfBase64(base64) : null;
    const id = bytes && new FileDigest().add(bytes).id();
    return id && this.#files.typeOf(id) !== undefined ? nestedUrl(id, BARE) : undefined;
  }

  /** Undefined if it is small, or is no well-formed `data:` URL. */
  #store(url: string, mediaType: string): string | undefined {
    if (!url.startsWith("data:") || bytesOfUrl(url) <= inlineFileBytes) return undefined;
    const bytes = bytesOfDataUrl(url);
    if (!bytes) return undefined;
    const id = new FileDigest().add(bytes).id();
    this.#ids.add(id);
    if (this.#files.typeOf(id) !== undefined) return id;
    storeBytes(this.#files, id, mediaType, bytes);
    return id;
  }
}
