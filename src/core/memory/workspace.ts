import mime from "mime";
import { UNKNOWN_TYPE } from "../files/media-type.ts";
import { FileDigest, storeBytes } from "../files/pieces.ts";
import { bytesOfFile } from "../files/reference.ts";
import { refuse } from "../protocol/errors.ts";
import { textOf } from "../protocol/file-content.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { FileDifference, FileUpdate, WorkspaceFile } from "../protocol/workspace.ts";
import type { Change, SessionData } from "../session/change.ts";
import {
  differenceOf,
  type PathPair,
  pairsBetween,
  summaryOf,
  totalsOf,
  type WorkspaceChange,
} from "../session/workspace.ts";
import { pruneWorkspace } from "./workspace-pruning.ts";

// How the workspace changes: by writes, and by following memory to another point (V1).

/** `version` is null for a removal. `bytes` is absent if the file store has that version already. */
export interface Write {
  path: string;
  version: string | null;
  bytes?: Uint8Array;
}

/** A person, with their command's id, or a turn's tool. */
export type Author = { by: string; commandId?: string } | { turnId: string };

export function writeOf(path: string, bytes: Uint8Array): Write {
  return { path, version: new FileDigest().add(bytes).id(), bytes };
}

export function fileOf(change: WorkspaceChange | undefined): WorkspaceFile | null {
  if (!change?.path || !change.version) return null;
  const { path, version, by } = change;
  return { path, bytes: bytesOfFile(version), version, by };
}

/** Refuses writes that pass a limit, or that would give a file and a folder one name. Their paths are distinct. */
export function requireWritable({ head, records, settings }: SessionData, writes: Write[]): void {
  const { workspaceFiles, workspaceBytes } = settings.limits;
  const own = new Map(writes.map(({ path, version }) => [path, version]));
  const versionAt = (path: string) => records.workspace.current(path)?.version ?? null;
  const willExist = (path: string) => (own.has(path) ? own.get(path) : versionAt(path)) !== null;
  let [files, bytes] = [0, 0];
  for (const { path, version } of writes) {
    const before = versionAt(path);
    files += Number(version !== null) - Number(before !== null);
    bytes += bytesOfFile(version ?? "") - bytesOfFile(before ?? "");
    if (version === null || before !== null) continue;
    const file = foldersOf(path).find(willExist);
    if (file) refuse("conflict", `${JSON.stringify(file)} is a file, and cannot also be a folder.`);
    const inside = records.workspace.list(`${path}/`, "", writes.length);
    if (inside.some((other) => willExist(other.path ?? ""))) {
      refuse("conflict", `${JSON.stringify(path)} is a folder, and cannot also be a file.`);
    }
  }
  if (files > 0 && (head.workspace?.files ?? 0) + files > workspaceFiles) {
    refuse("too_large", `A workspace holds at most ${workspaceFiles} files.`);
  }
  if (bytes > 0 && (head.workspace?.bytes ?? 0) + bytes > workspaceBytes) {
    refuse("too_large", `A workspace holds at most ${workspaceBytes} bytes.`);
  }
}

function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** Makes writes that `requireWritable` has passed, and returns the ids of those that changed anything. */
export function applyWrites(change: Change, writes: Write[], author: Author): number[] {
  const pairs = writes.flatMap((write) => addChange(change, write, author) ?? []);
  if (pairs.length === 0) return [];
  publish(change, pairs);
  pruneWorkspace(change);
  return pairs.flatMap(({ to }) => to?.id ?? []);
}

/**
 * Takes the files from the workspace `fromId` to the one that memory now names, and returns what
 * changed. With `keepsPeople`, a path that a person has changed since gets the last version that they gave it (V5).
 * Files that would share a name with it, as a file and a folder, are removed.
 */
export function moveWorkspace(
  change: Change,
  fromId: number | undefined,
  keepsPeople: boolean,
): FileDifference[] {
  const { head, records } = change;
  const pairs = pairsBetween(records.workspace, fromId, head.memory.workspace);
  for (const pair of pairs) setCurrent(change, pair);
  const byPath = new Map(pairs.map((pair) => [pair.path, pair]));
  const write = (path: string, version: string | null, by: string): void => {
    const made = addChange(change, { path, version }, { by });
    if (made) byPath.set(path, { ...made, ...byPath.get(path), to: made.to });
  };
  // If two people's files share a name, the newer one stays.
  const kept = keepsPeople ? pairs.filter(({ personal }) => personal) : [];
  kept.sort((a, b) => (a.personal?.id ?? 0) - (b.personal?.id ?? 0));
  for (const { path, from, personal } of kept) {
    if (!personal?.by) continue;
    // If their version was pruned, the present one is all that is left of their work.
    const isPruned = personal.version !== null && !records.workspace.holds(personal.version);
    const version = (isPruned ? from : personal)?.version ?? null;
    write(path, version, personal.by);
    if (version === null) continue;
    const inside = records.workspace.list(`${path}/`, "", Number.MAX_SAFE_INTEGER);
    for (const other of [...foldersOf(path), ...inside.flatMap((file) => file.path ?? [])])
      write(other, null, personal.by);
  }
  const moved = [...byPath.values()];
  if (moved.length > 0) publish(change, moved);
  return moved.flatMap((pair) => differenceOf(pair) ?? []);
}

function addChange(change: Change, write: Write, author: Author): PathPair | undefined {
  const { head, records, now: at } = change;
  const { path, version } = write;
  const from = records.workspace.current(path);
  if ((from?.version ?? null) === version) return undefined;
  keepContent(change, write);
  const isPerson = "by" in author;
  const to: WorkspaceChange = {
    id: ++head.counts.fileChanges,
    parent: head.memory.workspace ?? 0,
    previous: from?.id ?? 0,
    path,
    version,
    by: isPerson ? author.by : null,
    turnId: isPerson ? null : author.turnId,
    at,
    pruned: false,
  };
  records.workspace.add(to, isPerson ? author.commandId : undefined);
  if (isPerson) head.memory.untoldAfter ??= to.parent;
  head.memory.workspace = to.id;
  setCurrent(change, { path, from, to });
  return { path, from, to };
}

function keepContent({ head, records }: Change, { path, version, bytes }: Write): void {
  if (version === null || records.workspace.holds(version)) return;
  if (bytes && records.files.typeOf(version) === undefined) {
    const mediaType = textOf(bytes) === null ? (mime.getType(path) ?? UNKNOWN_TYPE) : "text/plain";
    storeBytes(records.files, version, mediaType, bytes);
  }
  records.workspace.hold(version);
  totalsOf(head).storedBytes += bytesOfFile(version);
}

/** Points a path at another change, and keeps the totals right. */
export function setCurrent({ head, records }: Change, { path, from, to }: PathPair): void {
  const totals = totalsOf(head);
  records.workspace.setCurrent(path, to?.id);
  for (const [sign, version] of [
    [-1, from?.version],
    [1, to?.version],
  ] as const) {
    if (!version) continue;
    totals.files += sign;
    totals.bytes += sign * bytesOfFile(version);
    // XOR does not depend on order, and applying a file's hash again removes it.
    const hash = BigInt(`0x${fingerprint([path, version]).slice(0, 13)}`);
    totals.digest = Number(BigInt(totals.digest) ^ hash);
  }
}

function publish(change: Change, pairs: PathPair[]): void {
  const totals = totalsOf(change.head);
  totals.revision++;
  change.head.changedSeq = change.seq;
  const updates: FileUpdate[] | undefined =
    pairs.length > FIXED_LIMITS.pageItems
      ? undefined
      : pairs.map(({ path, to }) => ({ path, file: fileOf(to) }));
  change.emit({ type: "workspace", workspace: summaryOf(totals), updates });
}

/** Equal for two moments with the same state and the same files (E11). */
export function memoryFingerprint({ head }: SessionData, state: unknown): string {
  return fingerprint(head.workspace?.digest ? [state, head.workspace.digest] : state);
}
