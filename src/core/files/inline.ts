import type { FileUIPart } from "ai";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Records } from "../session/records.ts";
import { bytesOfDataUrl } from "./data-url.ts";
import { mapOutputFiles } from "./file-parts.ts";
import { BARE, mapStrings, nestedUrl } from "./nested.ts";
import { FileDigest, pieceCount } from "./pieces.ts";
import { bytesOfUrl, FILE_URL_PREFIX } from "./reference.ts";

const { inlineFileBytes, filePieceBytes } = FIXED_LIMITS;

/** F1. Moves the large files that values hold inline to the store, and gives values that refer to them. */
export class InlineFiles {
  /** The size of the files that it has met, each counted once. */
  bytes = 0;
  readonly #files: Records["files"];
  /** By base64. */
  readonly #known = new Map<string, string>();

  constructor({ files }: Records) {
    this.#files = files;
  }

  /** Takes each large `data:` URL, wherever it is, and the base64 of a file that it has met. */
  from<T>(value: T): T {
    return mapStrings(value, (text, key, owner) => {
      if (text.length <= inlineFileBytes) return text;
      if (!text.startsWith("data:")) {
        const id = this.#known.get(text);
        return id === undefined ? text : nestedUrl(id, BARE);
      }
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

  /** Takes a tool's result from a part or a chunk, in both of its forms, and then all the rest. */
  fromPart<T extends object>(part: T): T {
    const name = "resultProviderMetadata" in part ? "resultProviderMetadata" : "providerMetadata";
    const metadata = Reflect.get(part, name) as { stet?: { modelOutput?: unknown } } | undefined;
    const before = metadata?.stet?.modelOutput;
    const modelOutput = this.fromModelOutput(before);
    if (modelOutput === before) return this.from(part);
    return this.from({
      ...part,
      [name]: { ...metadata, stet: { ...metadata?.stet, modelOutput } },
    });
  }

  /** Undefined if it is small, or is no well-formed `data:` URL. */
  #store(url: string, mediaType: string): string | undefined {
    if (!url.startsWith("data:") || bytesOfUrl(url) <= inlineFileBytes) return undefined;
    const base64 = url.slice(url.indexOf(",") + 1);
    const known = this.#known.get(base64);
    if (known !== undefined) return known;
    const bytes = bytesOfDataUrl(url);
    if (!bytes) return undefined;
    const id = new FileDigest().add(bytes).id();
    this.#known.set(base64, id);
    this.bytes += bytes.length;
    if (this.#files.typeOf(id) !== undefined) return id;
    this.#files.begin(id, mediaType);
    for (let number = 0; number < pieceCount(id); number++) {
      const start = number * filePieceBytes;
      this.#files.addPiece(id, number, bytes.subarray(start, start + filePieceBytes));
    }
    return id;
  }
}
