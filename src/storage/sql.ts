export type SqlValue = string | number | null | Uint8Array;

/**
 * The small part of SQLite that a session needs. A Durable Object has it, and so has `node:sqlite`. Queries
 * write `LIMIT +?`, because SQLite plans a bare `LIMIT ?` anew on every run.
 */
export interface Sql {
  all<Row>(query: string, ...values: SqlValue[]): Row[];
  /** Rolls back if `work` throws. */
  transaction<T>(work: () => T): T;
}

/** A list, as one of the hundred parameters that a statement may have. */
export const LIST = "(SELECT value FROM json_each(?))";

/** A parameter holds 2 MB, and a revert may name every turn of a session. */
const LIST_IDS = 5_000;

/** Values for `LIST`, as many as it takes to hold these ids. */
export function lists(ids: string[]): string[] {
  return Array.from({ length: Math.ceil(ids.length / LIST_IDS) }, (_, n) =>
    JSON.stringify(ids.slice(n * LIST_IDS, (n + 1) * LIST_IDS)),
  );
}
