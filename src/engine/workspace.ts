import { concatBytes } from "@noble/hashes/utils.js";
import { Zip, ZipDeflate } from "fflate";
import { sum } from "../core/context/tokens.ts";
import { servedType } from "../core/files/media-type.ts";
import { piecesOf } from "../core/files/pieces.ts";
import {
  ALL_FILES,
  authorizeWorkspace,
  type FileRequest,
  findVersion,
  listFiles,
} from "../core/memory/workspace-reads.ts";
import { refuse } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { WorkspaceFile } from "../core/protocol/workspace.ts";
import type { Caller } from "../core/session/access.ts";
import type { Records } from "../core/session/records.ts";
import type { EngineAccess } from "./engine-access.ts";
import type { OpenFile } from "./files.ts";

/** A request with no `path` is for a ZIP of every file. */
export type DownloadRequest = Partial<FileRequest>;

/** What a ZIP holds without the format's 64-bit extension, which fflate does not write. */
const ZIP_FILES = 0xffff;
const ZIP_BYTES = 4_000_000_000;

/** Gives a file of the workspace, or all of them, piece by piece. Access is checked for each piece. */
export function openDownload(
  engine: EngineAccess,
  caller: Caller,
  { path, ...request }: DownloadRequest,
): OpenFile & { version?: string } {
  const check = () => authorizeWorkspace(engine.path.session, caller, request.snapshotId);
  engine.enter(check);
  const { session } = engine.path;
  const { records, now } = session;
  const version =
    path === undefined ? undefined : findVersion(session, caller, { path, ...request });
  const pieces = version
    ? piecesOf(records, version)
    : zipPieces(records, zippable(listFiles(session, request, ALL_FILES).files), now);
  return {
    version,
    mediaType: version ? servedType(records.files.typeOf(version) ?? "") : "application/zip",
    nextPiece() {
      check();
      return pieces.next().value ?? null;
    },
  };
}

function zippable(files: WorkspaceFile[]): WorkspaceFile[] {
  if (files.length <= ZIP_FILES && sum(files, ({ bytes }) => bytes) <= ZIP_BYTES) return files;
  return refuse("too_large", `A ZIP holds at most ${ZIP_FILES} files and ${ZIP_BYTES} bytes.`);
}

function* zipPieces(
  records: Records,
  files: WorkspaceFile[],
  now: number,
): Generator<Uint8Array, void> {
  const chunks: Uint8Array[] = [];
  const zip = new Zip((error, chunk) => {
    if (error) throw error;
    chunks.push(chunk);
  });
  let readBytes = 0;
  for (const { path, version } of files) {
    const entry = new ZipDeflate(path, { level: 1 });
    entry.mtime = now;
    zip.add(entry);
    for (const piece of piecesOf(records, version)) {
      entry.push(piece);
      // Each file counts for something, so that thousands of empty ones do not make one long task.
      readBytes += Math.max(piece.length, 1_024);
      if (readBytes < FIXED_LIMITS.filePieceBytes || chunks.length === 0) continue;
      readBytes = 0;
      yield joined(chunks);
    }
    entry.push(new Uint8Array(), true);
  }
  zip.end();
  yield joined(chunks);
}

/** Empties the list. */
function joined(chunks: Uint8Array[]): Uint8Array {
  return concatBytes(...chunks.splice(0));
}
