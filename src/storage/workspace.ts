import type { WorkspaceChange, WorkspaceStore } from "../core/session/workspace.ts";
import { LIST, lists, type Sql, type SqlValue } from "./sql.ts";

const CHANGE = `id, parent, previous, workspace_changes.path, version, author AS by,
  turn_id AS turnId, at, pruned`;
const CURRENT = "workspace_paths CROSS JOIN workspace_changes ON id = change_id";

/** What the workspace is called in `file_holders`. It has one row there for each distinct version. */
const HOLDER = "workspace";
const PAGE_ROWS = 1_000;

/** The tree of changes, and an index from each path to its last change in the present workspace. */
export function workspaceStore(sql: Sql): WorkspaceStore {
  const select = (from: string, ...values: SqlValue[]): WorkspaceChange[] =>
    sql
      .all<WorkspaceChange>(`SELECT ${CHANGE} FROM ${from}`, ...values)
      .map((row) => ({ ...row, pruned: Boolean(row.pruned) }));
  return {
    get: (id) => (id === 0 ? undefined : select("workspace_changes WHERE id = ?", id)[0]),
    add({ id, parent, previous, path, version, by, turnId, at, pruned }, commandId) {
      const values = [id, parent, previous, path, version, by, turnId, at, Number(pruned)];
      const query = "INSERT INTO workspace_changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
      sql.all(query, ...values, commandId ?? null);
    },
    *all() {
      for (let after: number | undefined = 0; after !== undefined; ) {
        const page = select(`workspace_changes WHERE id > ? ORDER BY id LIMIT ${PAGE_ROWS}`, after);
        yield* page;
        after = page.at(-1)?.id;
      }
    },
    ofTurn: (turnId) => select("workspace_changes WHERE turn_id = ? ORDER BY id", turnId),
    markPruned(ids) {
      for (const list of lists(ids.map(String))) {
        sql.all(`UPDATE workspace_changes SET pruned = 1 WHERE id IN ${LIST}`, list);
      }
    },
    erase(path) {
      const found = sql.all<{ version: string | null; commandId: string | null }>(
        "SELECT version, command_id AS commandId FROM workspace_changes WHERE path = ?",
        path,
      );
      sql.all(
        `UPDATE workspace_changes SET path = NULL, version = NULL, previous = 0, command_id = NULL
          WHERE path = ?`,
        path,
      );
      return found;
    },

    current: (path) => select(`${CURRENT} WHERE workspace_paths.path = ?`, path)[0],
    setCurrent(path, changeId) {
      if (changeId === undefined) sql.all("DELETE FROM workspace_paths WHERE path = ?", path);
      else sql.all("INSERT OR REPLACE INTO workspace_paths VALUES (?, ?)", path, changeId);
    },
    // No UTF-8 text holds the byte FF, so the upper bound follows every path with that prefix.
    list: (prefix, after, limit) =>
      select(
        `${CURRENT} WHERE workspace_paths.path > max(?1, ?2) AND workspace_paths.path < ?1 || x'FF'
          AND version IS NOT NULL ORDER BY workspace_paths.path LIMIT +?3`,
        prefix,
        after,
        limit,
      ),

    holds: (version) =>
      sql.all("SELECT 1 FROM file_holders WHERE file_id = ? AND holder = ?", version, HOLDER)
        .length > 0,
    held: () =>
      sql
        .all<{ id: string }>("SELECT file_id AS id FROM file_holders WHERE holder = ?", HOLDER)
        .map(({ id }) => id),
    hold(version) {
      sql.all("INSERT INTO file_holders VALUES (?, ?, NULL)", version, HOLDER);
    },
    release(version) {
      sql.all("DELETE FROM file_holders WHERE file_id = ? AND holder = ?", version, HOLDER);
    },
  };
}
