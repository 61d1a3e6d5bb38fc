import type { FileUIPart } from "ai";
import { detectMediaType, servedType } from "../core/files/media-type.ts";
import { FileDigest, piecesOf } from "../core/files/pieces.ts";
import { mayReadFile } from "../core/files/readable.ts";
import { FILE_ID, FILE_URL_PREFIX } from "../core/files/reference.ts";
import { holdFile } from "../core/files/store.ts";
import { missing, refuse } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { User } from "../core/protocol/types.ts";
import { authorize, authorizeReader, type Caller } from "../core/session/access.ts";
import type { Change, SessionData } from "../core/session/change.ts";
import { chunksOf, inPieces } from "./byte-streams.ts";
import type { Engine } from "./engine.ts";

/** What a caller says of a file that they upload. */
export interface UploadDetails {
  mediaType: string;
  name?: string;
  /** Its length, if that is known before it has all arrived. */
  bytes?: number;
}

export interface StoredFile {
  id: string;
  /** A file part to send. */
  part: FileUIPart;
}

/** A file on its way out. `nextPiece` gives null after the last. */
export interface OpenFile {
  mediaType: string;
  nextPiece(): Uint8Array | null;
}

/** Stores a file piece by piece, outside the queue. It has its id only from the last commit (F1). */
export async function upload(
  engine: Engine,
  caller: Caller,
  details: UploadDetails,
  body: ReadableStream<Uint8Array>,
): Promise<StoredFile> {
  const { path, platform } = engine;
  const user = engine.enter(() => authorizeUpload(path.session, caller));
  const { id: sessionId } = path.session.head;
  const admit = (bytes: number) => engine.admit(user, { type: "upload", sessionId, bytes });
  if (details.bytes !== undefined) {
    requireFileSize(path.session, details.bytes);
    await admit(details.bytes);
  }
  const release = await platform.heavyWork.reserveUpload(platform);
  const partial = platform.newId();
  const digest = new FileDigest();
  let mediaType = "";
  let number = 0;
  try {
    for await (const piece of inPieces(chunksOf(body, platform), FIXED_LIMITS.filePieceBytes)) {
      requireFileSize(path.session, digest.add(piece).bytes);
      if (number === 0) mediaType = await detectMediaType(piece, details.mediaType, details.name);
      path.commit((change) => {
        authorizeUpload(change, caller);
        if (number === 0) change.records.files.begin(partial, mediaType);
        if (number === 0) holdFile(change, partial, user.id);
        else requireUnderWay(change, partial);
        change.records.files.addPiece(partial, number, piece);
      });
      number++;
    }
    if (details.bytes === undefined) await admit(digest.bytes);
    else if (digest.bytes !== details.bytes) refuse("invalid", "The upload broke off.");
    const id = digest.id();
    path.commit((change) => finishUpload(change, partial, id, authorizeUpload(change, caller)));
    const filename = details.name ? { filename: details.name } : {};
    return { id, part: { type: "file", mediaType, url: FILE_URL_PREFIX + id, ...filename } };
  } catch (error) {
    if (number > 0 && path.session.head.life === "live")
      path.commit((change) => change.records.files.delete(partial));
    throw error;
  } finally {
    release();
  }
}

function authorizeUpload(session: SessionData, caller: Caller): User {
  const { role } = authorize(session, caller, "writer", ["customer"]);
  const user = caller.user ?? refuse("forbidden", "A share only lets you read.");
  const command = { type: "upload", sessionId: session.head.id };
  if (session.settings.authorize?.(user, command, role) === false) {
    refuse("forbidden", "You may not do that.");
  }
  return user;
}

function requireFileSize({ settings }: SessionData, bytes: number): void {
  const { fileBytes } = settings.limits;
  if (bytes > fileBytes) refuse("too_large", `The file is over the limit of ${fileBytes} bytes.`);
}

function requireUnderWay({ records }: SessionData, partial: string): void {
  if (records.files.typeOf(partial) === undefined) refuse("invalid", "The upload took too long.");
}

function finishUpload(change: Change, partial: string, id: string, user: User): void {
  const { files } = change.records;
  requireUnderWay(change, partial);
  if (files.typeOf(id) === undefined) files.rename(partial, id);
  else files.delete(partial);
  holdFile(change, id, user.id);
}

/** A file that the caller may not read looks like one that is not there (F3). */
export function openFile(engine: Engine, caller: Caller, fileId: string): OpenFile {
  const { path } = engine;
  engine.enter(() => authorizeReader(path.session, caller));
  if (!FILE_ID.test(fileId) || !mayReadFile(path.session, caller, fileId)) missing("file");
  const { records } = path.session;
  const pieces = piecesOf(records, fileId);
  return {
    mediaType: servedType(records.files.typeOf(fileId) ?? ""),
    nextPiece() {
      authorizeReader(path.session, caller);
      return pieces.next().value ?? null;
    },
  };
}
