import { toBase64 } from "@exodus/bytes/base64.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, concatBytes } from "@noble/hashes/utils.js";
import { missing } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Records } from "../session/records.ts";
import { bytesOfFile } from "./reference.ts";

const { filePieceBytes } = FIXED_LIMITS;

/** Works out a file's id from its bytes, as they go by. */
export class FileDigest {
  bytes = 0;
  readonly #hash = sha256.create();

  add(piece: Uint8Array): this {
    this.#hash.update(piece);
    this.bytes += piece.length;
    return this;
  }

  /** Call it once, after the last piece. */
  id(): string {
    return `${bytesToHex(this.#hash.digest())}-${this.bytes}`;
  }
}

/** An empty file has one piece, which is empty. */
export function pieceCount(fileId: string): number {
  return Math.max(1, Math.ceil(bytesOfFile(fileId) / filePieceBytes));
}

export function storeBytes(
  files: Pick<Records["files"], "begin" | "addPiece">,
  id: string,
  mediaType: string,
  bytes: Uint8Array,
): void {
  files.begin(id, mediaType);
  for (let number = 0; number < pieceCount(id); number++) {
    const start = number * filePieceBytes;
    files.addPiece(id, number, bytes.subarray(start, start + filePieceBytes));
  }
}

/** Reads each piece when it is asked for. It throws if the file has been removed by then. */
export function* piecesOf({ files }: Records, fileId: string): Generator<Uint8Array, void> {
  for (let number = 0; number < pieceCount(fileId); number++) {
    yield files.piece(fileId, number) ?? missing("file");
  }
}

/** The pieces of a file's base64, which can simply be joined. */
export function* base64PiecesOf(records: Records, fileId: string): Generator<string, void> {
  for (const piece of piecesOf(records, fileId)) yield toBase64(piece);
}

/** A file without its middle: at least `bytes` of each end, which may be all of it. */
export function endsOf({ files }: Records, fileId: string, bytes: number): Uint8Array {
  const [count, kept] = [pieceCount(fileId), Math.ceil(bytes / filePieceBytes)];
  const numbers = Array.from({ length: count }, (_, number) => number).filter(
    (number) => number < kept || number >= count - 1 - kept,
  );
  return concatBytes(...numbers.map((number) => files.piece(fileId, number) ?? missing("file")));
}
