import { concatBytes } from "@noble/hashes/utils.js";
import { piecesOf } from "../files/pieces.ts";
import { bytesOfFile } from "../files/reference.ts";
import { missing, refuse } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import {
  comparePaths,
  type FileChange,
  type FileDifference,
  type WorkspaceFile,
} from "../protocol/workspace.ts";
import { normalizeFolder, normalizePath } from "../protocol/workspace-path.ts";
import { type Access, authorize, type Caller } from "../session/access.ts";
import type { SessionData } from "../session/change.ts";
import { differenceOf, type PathPair, pairsBetween } from "../session/workspace.ts";
import { readySnapshot } from "./snapshots.ts";
import { fileOf } from "./workspace.ts";

const { pageItems, workspacePageFiles, workspaceCallBytes } = FIXED_LIMITS;

/** A `limit` for a list that is not paged. */
export const ALL_FILES = 2 ** 31;

/** With neither `snapshotId` nor `version`, it is the file as it stands. */
export interface FileRequest {
  path: string;
  snapshotId?: string;
  version?: string;
}

/** An outside reader gets the workspace only if it is exposed, and only as it stands (V6). */
export function authorizeWorkspace(
  session: SessionData,
  caller: Caller,
  snapshotId?: string,
): Access {
  const isExposed = session.settings.expose.has("workspace") && snapshotId === undefined;
  return authorize(session, caller, "viewer", isExposed ? ["customer", "share"] : []);
}

/** How a snapshot's files differ from the present ones. */
function pairsUpTo(session: SessionData, snapshotId: string | undefined): PathPair[] {
  if (snapshotId === undefined) return [];
  const { memory } = readySnapshot(session, snapshotId);
  return pairsBetween(session.records.workspace, session.head.memory.workspace, memory.workspace);
}

/** In order of path. `after` is the last path of the page before. */
export function listFiles(
  session: SessionData,
  { snapshotId, folder = "", after = "" }: { snapshotId?: string; folder?: string; after?: string },
  limit: number = workspacePageFiles,
): { files: WorkspaceFile[]; hasMore: boolean } {
  const prefix = normalizeFolder(folder).replace(/.$/su, "$&/");
  const pairs = pairsUpTo(session, snapshotId).filter(
    ({ path }) => path.startsWith(prefix) && comparePaths(path, after) > 0,
  );
  const present = session.records.workspace.list(prefix, after, limit + 1 + pairs.length);
  const byPath = new Map(present.map((change) => [change.path, fileOf(change)]));
  for (const { path, to } of pairs) byPath.set(path, fileOf(to));
  const files = [...byPath.values()]
    .filter((file) => file !== null)
    .sort((a, b) => comparePaths(a.path, b.path));
  return { files: files.slice(0, limit), hasMore: files.length > limit };
}

/** The version that a caller asks for, if they may read it. */
export function findVersion(session: SessionData, caller: Caller, request: FileRequest): string {
  const { workspace } = session.records;
  const { kind } = authorizeWorkspace(session, caller, request.snapshotId);
  const path = normalizePath(request.path);
  const pair = pairsUpTo(session, request.snapshotId).find((other) => other.path === path);
  const found = (pair ? pair.to : workspace.current(path))?.version;
  const version = request.version ?? found ?? missing("file");
  const mayRead = version === found || (kind === "full" && workspace.holds(version));
  return mayRead ? version : missing("version");
}

/** For JSON, which holds a file whole. */
export function wholeFile({ records }: SessionData, version: string): Uint8Array {
  if (bytesOfFile(version) > workspaceCallBytes) {
    refuse("too_large", `A file of more than ${workspaceCallBytes} bytes can only be downloaded.`);
  }
  return concatBytes(...piecesOf(records, version));
}

/** The changes to a path on this branch, newest first. `before` is the id of a page's last. */
export function fileHistory(
  { records: { workspace } }: SessionData,
  request: { path: string; before?: number },
): { changes: FileChange[]; hasMore: boolean } {
  const path = normalizePath(request.path);
  const last = request.before === undefined ? undefined : workspace.get(request.before);
  if (request.before !== undefined && last?.path !== path) missing("change");
  const changes: FileChange[] = [];
  let to = last ? workspace.get(last.previous) : workspace.current(path);
  while (to && changes.length < pageItems) {
    const { id, by, turnId, at, previous } = to;
    const from = workspace.get(previous);
    const difference = differenceOf({ path, from, to });
    if (difference) changes.push({ id, ...difference, by, turnId, at });
    to = from;
  }
  return { changes, hasMore: to !== undefined };
}

/** What a turn's tools changed, from before their first write to each path to after their last. */
export function filesOfTurn(
  { records: { workspace } }: SessionData,
  turnId: string,
): FileDifference[] {
  const byPath = Map.groupBy(workspace.ofTurn(turnId), ({ path }) => path);
  return [...byPath]
    .flatMap(([path, changes]) => {
      const from = workspace.get(changes[0]?.previous ?? 0);
      return (path !== null && differenceOf({ path, from, to: changes.at(-1) })) || [];
    })
    .sort((a, b) => comparePaths(a.path, b.path));
}
