import { bytesOfFile } from "../files/reference.ts";
import { moveWorkspace } from "../memory/workspace.ts";
import { linksOf, neededVersions } from "../memory/workspace-pruning.ts";
import { refuse } from "../protocol/errors.ts";
import type { Change } from "../session/change.ts";
import type { Records } from "../session/records.ts";
import { chainOf, totalsOf, type WorkspaceChange } from "../session/workspace.ts";
import type { ExportSource, ForkSource } from "./sources.ts";

// How a fork and an export carry the workspace (V1).

/** The snapshot's whole chain, so that the fork can edit and regenerate its turns. */
export function* forkChanges({ session, end, fileIds }: ForkSource): Generator<WorkspaceChange> {
  for (const change of chainOf(session.records.workspace, end.memory.workspace)) {
    yield collectingFileId(session.records, fileIds, change);
  }
}

export function* exportChanges({
  records,
  head,
  fileIds,
}: ExportSource): Generator<WorkspaceChange> {
  for (const change of records.workspace.all()) {
    if (change.id > head.counts.fileChanges) return;
    yield collectingFileId(records, fileIds, change);
  }
}

function collectingFileId(
  { workspace }: Records,
  fileIds: Set<string>,
  change: WorkspaceChange,
): WorkspaceChange {
  if (change.version !== null && workspace.holds(change.version)) fileIds.add(change.version);
  return change;
}

/** Checks the changes that a fork or an import has stored, and makes memory's files the present ones. */
export function finishWorkspace(change: Change): void {
  const { head, records, settings } = change;
  const { workspace: id = 0 } = head.memory;
  const links = linksOf(change);
  if (id !== 0 && records.workspace.get(id)?.pruned !== false) {
    refuse("invalid", "memory.workspace names no change that can be restored.");
  }
  if (links.length === 0) return;
  requireTree(records);
  const totals = totalsOf(head);
  for (const version of neededVersions(links)) {
    if (records.files.typeOf(version) === undefined)
      refuse("invalid", `files: ${version} is missing.`);
    records.workspace.hold(version);
    totals.storedBytes += bytesOfFile(version);
  }
  moveWorkspace(change, undefined, false);
  // A fork is not checked against the limits, because a revert may have taken its parent's workspace past
  // them.
  if (head.forkedFrom !== null) return;
  const { workspaceFiles, workspaceBytes } = settings.limits;
  if (totals.files > workspaceFiles || totals.bytes > workspaceBytes) {
    refuse(
      "too_large",
      `A workspace holds at most ${workspaceFiles} files and ${workspaceBytes} bytes.`,
    );
  }
}

/** Each change must follow one that exists, and `previous` must be its nearest ancestor with the same path. */
function requireTree({ workspace }: Records): void {
  const children = Map.groupBy(
    Array.from(workspace.all(), ({ id, parent, previous, path }) => ({
      id,
      parent,
      previous,
      path,
    })),
    ({ parent }) => parent,
  );
  const latest = new Map<string | null, number>();
  const stack = (children.get(0) ?? []).map((change) => ({ ...change, isLeaving: false }));
  children.delete(0);
  for (let top = stack.pop(); top; top = stack.pop()) {
    const { id, previous, path, isLeaving } = top;
    if (!isLeaving && previous !== (latest.get(path) ?? 0)) {
      refuse("invalid", `workspace: change ${id} does not follow the last change to its path.`);
    }
    if (path !== null) latest.set(path, isLeaving ? previous : id);
    if (isLeaving) continue;
    stack.push({ ...top, isLeaving: true });
    for (const child of children.get(id) ?? []) stack.push({ ...child, isLeaving: false });
    children.delete(id);
  }
  if (children.size > 0) refuse("invalid", "workspace: a change follows one that is missing.");
}
