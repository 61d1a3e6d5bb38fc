import { comparePaths, type FileDifference, type WorkspaceSummary } from "../protocol/workspace.ts";

/**
 * One write or removal. Changes form a tree through `parent`, as entries do, and a workspace is the
 * path from one change back to the root. So a snapshot of any number of files is one id.
 */
export interface WorkspaceChange {
  id: number;
  /** The change before it, or 0. */
  parent: number;
  /** The last change before it to the same path, or 0. */
  previous: number;
  /** Null once the path is erased. The change then does nothing. */
  path: string | null;
  /** The id of the stored file, or null for a removal. */
  version: string | null;
  by: string | null;
  turnId: string | null;
  at: number;
  /** The workspace that ends here can no longer be restored, since some of its content is gone. */
  pruned: boolean;
}

/** What the head keeps of the workspace, so that no write has to read other files. */
export interface WorkspaceTotals extends WorkspaceSummary {
  /** The same for any two workspaces with the same paths and content. It is 0 for an empty one. */
  digest: number;
  /** The size of each distinct version that is kept, present or earlier. */
  storedBytes: number;
  /** Pruning could not get below the limit. It is not tried again until `storedBytes` passes this. */
  retryPruneAt?: number;
  /** The newest change that the prompt of the open step accounts for (V2). */
  seenThrough: number;
  /** A path has been erased since that prompt was built. Its name is gone, so any absent path may be it. */
  hasUnseenErasure?: true;
}

export interface WorkspaceStore {
  get(id: number): WorkspaceChange | undefined;
  /** `commandId` is that of the person's command which made it. */
  add(change: WorkspaceChange, commandId?: string): void;
  /** Oldest first. */
  all(): Iterable<WorkspaceChange>;
  ofTurn(turnId: string): WorkspaceChange[];
  markPruned(ids: number[]): void;
  /** Blanks each change to the path, and returns what they held. */
  erase(path: string): { version: string | null; commandId: string | null }[];

  /** The last change to a path in the present workspace. It may be a removal. */
  current(path: string): WorkspaceChange | undefined;
  setCurrent(path: string, changeId: number | undefined): void;
  /** The present files whose paths start with `prefix` and sort after `after`, in order. */
  list(prefix: string, after: string, limit: number): WorkspaceChange[];

  /** Whether the workspace keeps this stored file from being swept. */
  holds(version: string): boolean;
  held(): string[];
  hold(version: string): void;
  release(version: string): void;
}

/** The last change to a path in each of two workspaces. */
export interface PathPair {
  path: string;
  from: WorkspaceChange | undefined;
  to: WorkspaceChange | undefined;
  /** The last change by a person that is in the history of `from`, and not in that of `to`. */
  personal?: WorkspaceChange;
}

export function totalsOf(head: { workspace?: WorkspaceTotals }): WorkspaceTotals {
  head.workspace ??= { revision: 0, files: 0, bytes: 0, digest: 0, storedBytes: 0, seenThrough: 0 };
  return head.workspace;
}

export function summaryOf({ revision, files, bytes }: WorkspaceSummary): WorkspaceSummary {
  return { revision, files, bytes };
}

/** The changes that make up a workspace, newest first, back to the one after `stop`. */
export function* chainOf(store: WorkspaceStore, id = 0, stop = 0): Generator<WorkspaceChange> {
  for (let change = store.get(id); change && change.id > stop; change = store.get(change.parent)) {
    yield change;
  }
}

/** The paths whose last change differs between two workspaces, in order. It reads only the changes between them. */
export function pairsBetween(store: WorkspaceStore, fromId = 0, toId = 0): PathPair[] {
  const pairs = new Map<string, Partial<PathPair> & { shared: number }>();
  const ids = { from: fromId, to: toId };
  while (ids.from !== ids.to) {
    const side = ids.from > ids.to ? "from" : "to";
    const change = store.get(ids[side]);
    ids[side] = change?.parent ?? 0;
    if (!change?.path) continue;
    const pair = pairs.get(change.path);
    const personal = pair?.personal ?? (side === "from" && change.by !== null ? change : undefined);
    pairs.set(change.path, { [side]: change, ...pair, personal, shared: change.previous });
  }
  return [...pairs]
    .map(([path, { from, to, personal, shared }]) => ({
      path,
      from: from ?? store.get(shared),
      to: to ?? store.get(shared),
      personal,
    }))
    .sort((a, b) => comparePaths(a.path, b.path));
}

/** Undefined if both sides have the same content. */
export function differenceOf({ path, from, to }: PathPair): FileDifference | undefined {
  const [previousVersion, version] = [from?.version ?? null, to?.version ?? null];
  if (previousVersion === version) return undefined;
  const kept = previousVersion === null ? "added" : "changed";
  return { path, change: version === null ? "removed" : kept, version, previousVersion };
}
