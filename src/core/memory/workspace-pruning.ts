import { bytesOfFile } from "../files/reference.ts";
import { sweepFiles } from "../files/store.ts";
import type { Change } from "../session/change.ts";
import { totalsOf, type WorkspaceChange } from "../session/workspace.ts";

/** Pruning reads every change, so it frees this share of the limit at once, and runs seldom. */
const FREED_SHARE = 0.25;

type Link = Pick<WorkspaceChange, "id" | "parent" | "previous" | "version" | "pruned">;

/**
 * Prunes the oldest workspaces once earlier versions of files pass `workspaceHistoryBytes`. The end of a
 * branch is pruned last (B3). The current workspace, the base and named snapshots are never pruned.
 */
export function pruneWorkspace(change: Change): void {
  const { head, records, settings } = change;
  const totals = totalsOf(head);
  const limit = settings.limits.workspaceHistoryBytes;
  if (totals.storedBytes <= Math.max(totals.bytes + limit, totals.retryPruneAt ?? 0)) return;

  const links = linksOf(change);
  const snapshots = records.snapshots.workspaces();
  const idsOf = (flag: "isNamed" | "isBranchEnd") =>
    snapshots.flatMap((snapshot) => (snapshot[flag] ? snapshot.workspace : []));
  const spared = new Set([head.memory.workspace, head.base.workspace, ...idsOf("isNamed")]);
  const ends = new Set(idsOf("isBranchEnd"));
  const candidates = links
    .flatMap(({ id, pruned }) => (pruned || spared.has(id) ? [] : id))
    .sort((a, b) => Number(ends.has(a)) - Number(ends.has(b)) || a - b);

  const bytesWithout = (count: number) =>
    bytesOf(neededVersions(links, new Set(candidates.slice(0, count))));
  const goal = Math.max(totals.bytes + limit * (1 - FREED_SHARE), bytesWithout(candidates.length));
  let [low, high] = [0, candidates.length];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (bytesWithout(middle) <= goal) high = middle;
    else low = middle + 1;
  }

  const pruned = new Set(candidates.slice(0, low));
  records.workspace.markPruned([...pruned]);
  keepOnly(change, neededVersions(links, pruned));
  const isStuck = totals.storedBytes > totals.bytes + limit;
  totals.retryPruneAt = isStuck ? totals.storedBytes + limit * FREED_SHARE : undefined;
  if (pruned.size === 0) return;
  // A fork or an export that is under way may refer to content that has just gone.
  head.erasedSeq = change.seq;
  const snapshotIds = snapshots.flatMap(({ id, workspace }) => (pruned.has(workspace) ? id : []));
  change.emit({ type: "pruned", snapshotIds });
}

/** Every change, oldest first, without the fields that take room. */
export function linksOf({ records }: Change): Link[] {
  return Array.from(records.workspace.all(), ({ id, parent, previous, version, pruned }) => ({
    id,
    parent,
    previous,
    version,
    pruned,
  }));
}

/**
 * The versions that some restorable workspace shows. A change is shown by each workspace at or below
 * it in the tree, except those at or below a later change to the same path.
 */
export function neededVersions(links: Link[], alsoPruned = new Set<number>()): Set<string> {
  const [below, hidden] = [new Map<number, number>(), new Map<number, number>()];
  const needed = new Set<string>();
  for (const { id, parent, previous, version, pruned } of links.toReversed()) {
    const count = (below.get(id) ?? 0) + Number(!pruned && !alsoPruned.has(id));
    if (version !== null && count > (hidden.get(id) ?? 0)) needed.add(version);
    below.set(parent, (below.get(parent) ?? 0) + count);
    hidden.set(previous, (hidden.get(previous) ?? 0) + count);
  }
  return needed;
}

/** Releases every version but these. A released version's file is deleted, unless a message refers to it. */
export function keepOnly(change: Change, versions: Set<string>): void {
  const { workspace } = change.records;
  for (const version of workspace.held()) if (!versions.has(version)) workspace.release(version);
  totalsOf(change.head).storedBytes = bytesOf(versions);
  sweepFiles(change);
}

function bytesOf(versions: Set<string>): number {
  return [...versions].reduce((total, version) => total + bytesOfFile(version), 0);
}
