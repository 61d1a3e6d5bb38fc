/** A file of the workspace. */
export interface WorkspaceFile {
  path: string;
  bytes: number;
  /** Names its content. Two files with the same bytes have the same version. */
  version: string;
  /** Who changed it last. Null for the agent. */
  by: string | null;
}

/** What a view says of the workspace. It holds no path and no content (V3). */
export interface WorkspaceSummary {
  /** Grows whenever any file changes. */
  revision: number;
  files: number;
  bytes: number;
}

export interface PathChange {
  path: string;
  change: "added" | "changed" | "removed";
}

/** A version is null where there is no file. */
export interface FileDifference extends PathChange {
  version: string | null;
  previousVersion: string | null;
}

/** One write or removal, in a file's history. */
export interface FileChange extends FileDifference {
  id: number;
  by: string | null;
  /** The turn whose tool made it. */
  turnId: string | null;
  at: number;
}

/** A path as a commit left it. `file` is null if it was removed. */
export interface FileUpdate {
  path: string;
  file: WorkspaceFile | null;
}

/** A file's bytes in JSON. */
export type FileContent = { text: string; base64?: never } | { base64: string; text?: never };

/** Orders paths by code point, as SQLite does. */
export function comparePaths(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
