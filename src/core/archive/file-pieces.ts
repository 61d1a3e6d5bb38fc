import { fromBase64 } from "@exodus/bytes/base64.js";
import { base64PiecesOf, FileDigest, pieceCount } from "../files/pieces.ts";
import { bytesOfBase64 } from "../protocol/data-url.ts";
import { refuse } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Records } from "../session/records.ts";
import { filePieceSchema } from "./export-schema.ts";
import { parseAt } from "./reading.ts";

/** A file travels as its pieces, in order, so that nothing holds it whole (F3). */
export interface FilePiece {
  id: string;
  mediaType: string;
  /** Counts from 0. */
  number: number;
  base64: string;
}

/** The pieces of these files. A file that has been erased meanwhile is left out. */
export function* filePieces(records: Records, ids: Set<string>): Generator<FilePiece, void> {
  for (const id of ids) {
    const mediaType = records.files.typeOf(id);
    if (mediaType === undefined) continue;
    let number = 0;
    for (const base64 of base64PiecesOf(records, id)) {
      yield { id, mediaType, number: number++, base64 };
    }
  }
}

/** The new session may have the file already, if a message held the same bytes inline. */
export function storePiece({ files }: Records, { id, mediaType, number, base64 }: FilePiece): void {
  if (files.typeOf(id) === undefined) files.begin(id, mediaType);
  else if (files.piece(id, number)) return;
  files.addPiece(id, number, fromBase64(base64));
}

export function isFilePiece(value: unknown): boolean {
  return filePieceSchema.safeParse(value).success;
}

/** Checks that the pieces in an import make whole files, each with the bytes that its id says. */
export class FilePieceReader {
  #open: { id: string; next: number; digest: FileDigest } | undefined;

  read(path: string, value: unknown): FilePiece {
    const piece = parseAt(path, filePieceSchema, value);
    const { id, number } = piece;
    this.#open ??= { id, next: 0, digest: new FileDigest() };
    const { digest } = this.#open;
    if (id !== this.#open.id || number !== this.#open.next) {
      refuse("invalid", `${path}: expected piece ${this.#open.next} of file ${this.#open.id}.`);
    }
    this.#open.next++;
    const bytes = bytesOfBase64(piece.base64) ?? refuse("invalid", `${path}.base64: not base64.`);
    const isLast = number === pieceCount(id) - 1;
    digest.add(bytes);
    if (isLast ? digest.id() !== id : bytes.length !== FIXED_LIMITS.filePieceBytes) {
      refuse("invalid", `${path}: these are not the bytes of file ${id}.`);
    }
    if (isLast) this.#open = undefined;
    return piece;
  }

  end(): void {
    if (this.#open) refuse("invalid", `files: the end of file ${this.#open.id} is missing.`);
  }
}
