import { concatBytes } from "@noble/hashes/utils.js";
import type { FileUIPart } from "ai";
import { type DocumentFile, type DocumentReader, withText } from "../core/files/documents.ts";
import { kindOf } from "../core/files/file-parts.ts";
import { mayReadFile } from "../core/files/readable.ts";
import { bytesOfFile, fileIdOf } from "../core/files/reference.ts";
import { bytesOfDataUrl, essenceOf } from "../core/protocol/data-url.ts";
import { missing } from "../core/protocol/errors.ts";
import type { InputPart } from "../core/protocol/fields.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Caller } from "../core/session/access.ts";
import type { EngineAccess } from "./engine-access.ts";

/** The text that is kept of one input's documents, which share it equally. */
const TEXT_CHARS = 1_000_000;
/** The memory that is set aside for a reader while it works. */
const READER_BYTES = 16 * 2 ** 20;

export function documentsIn(parts: InputPart[], reader: DocumentReader): FileUIPart[] {
  return parts.filter(
    (part): part is InputPart & FileUIPart =>
      part.type === "file" &&
      kindOf(part.mediaType) === null &&
      reader.accepts(essenceOf(part.mediaType)),
  );
}

/**
 * Gives each document of an input its text. The text is then part of the message, so forks, exports and
 * erasure treat it as they treat the file, and no later prompt needs the reader (F2).
 */
export async function readDocuments(
  engine: EngineAccess,
  caller: Caller,
  parts: InputPart[],
  reader: DocumentReader,
): Promise<InputPart[]> {
  const { path, platform } = engine;
  const documents = documentsIn(parts, reader).slice(0, path.session.settings.limits.promptFiles);
  const maxChars = Math.floor(TEXT_CHARS / documents.length);
  const read = new Map<unknown, FileUIPart>();
  const waitMs = FIXED_LIMITS.requestWaitMs;
  const release = await platform.heavyWork.reserve(platform, READER_BYTES, { waitMs });
  try {
    for (const part of documents) {
      const file = openDocument(engine, caller, part);
      const text = file && (await reader.read(file, maxChars).catch(() => null));
      if (typeof text === "string") read.set(part, withText(part, text));
    }
  } finally {
    release();
  }
  return parts.map((part) => read.get(part) ?? part);
}

/** Null for a link, and for a file that the caller may not read, which the command then refuses. */
function openDocument(
  { path }: EngineAccess,
  caller: Caller,
  part: FileUIPart,
): DocumentFile | null {
  const mediaType = essenceOf(part.mediaType);
  const bytes = bytesOfDataUrl(part.url);
  if (bytes)
    return { mediaType, size: bytes.length, slice: (start, end) => bytes.slice(start, end) };
  const id = fileIdOf(part.url);
  if (id === null || !mayReadFile(path.session, caller, id)) return null;
  const [size, { filePieceBytes }] = [bytesOfFile(id), FIXED_LIMITS];
  const slice = (start: number, end: number): Uint8Array => {
    const pieces: Uint8Array[] = [];
    for (
      let at = start - (start % filePieceBytes);
      at < Math.min(end, size);
      at += filePieceBytes
    ) {
      const piece = path.session.records.files.piece(id, at / filePieceBytes) ?? missing("file");
      pieces.push(piece.subarray(Math.max(0, start - at), end - at));
    }
    return concatBytes(...pieces);
  };
  return { mediaType, size, slice };
}
