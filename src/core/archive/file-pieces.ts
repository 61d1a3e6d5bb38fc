import { fromBase64 } from "@exodus/bytes/base64.js";
import { base64PiecesOf } from "../files/pieces.ts";
import type { Records } from "../session/records.ts";

/** F3. A file travels as its pieces, in order, so that nothing holds it whole. */
export interface FilePiece {
  id: string;
  mediaType: string;
  /** Counts from 0. */
  number: number;
  base64: string;
}

/** One that has been erased since something referred to it is left out. */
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
