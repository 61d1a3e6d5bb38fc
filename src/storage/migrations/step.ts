import type { Sql } from "../sql.ts";

/**
 * Takes a session from one stored format to the next. A released step is never changed, and it uses
 * no code that a later release may change: it spells out its own tables and shapes.
 */
export interface MigrationStep {
  /** Changes the tables and the head, in one transaction. */
  begin(sql: Sql): void;
  /** These run in order, each in as many transactions as it needs. */
  passes: Pass[];
  end?(sql: Sql): void;
}

/** One walk over a table, in order of its key. */
export interface Pass {
  table: string;
  key: "id" | "key" | "position" | "slot";
  /** An SQL condition on the rows to visit. */
  where?: string;
  /** Return `"done"` to skip the rest of the table. */
  visit(sql: Sql, key: never): unknown;
}

type Key = string | number;

const KEYS: Record<string, string> = { meta: "key", entries: "position", log: "slot" };
const PIECE_CHARS = 500_000;

/** A row's JSON. In formats 1 to 3, a body of `+` means that the text is in the table `pieces`. */
export function readBody<Body>(sql: Sql, table: string, key: Key): Body | undefined {
  const query = `SELECT body FROM ${table} WHERE ${KEYS[table] ?? "id"} = ?`;
  const [row] = sql.all<{ body: string }>(query, key);
  return row && parseBody<Body>(sql, `${table}:${key}`, row.body);
}

export function parseBody<Body>(sql: Sql, owner: string, body: string): Body {
  if (body !== "+") return JSON.parse(body);
  const query = "SELECT text FROM pieces WHERE owner = ? ORDER BY number";
  const pieces = sql.all<{ text: string }>(query, owner);
  return JSON.parse(pieces.map(({ text }) => text).join(""));
}

/** Replaces the body of a row that exists. */
export function writeBody(sql: Sql, table: string, key: Key, value: unknown): void {
  const body = storeBody(sql, `${table}:${key}`, JSON.stringify(value));
  sql.all(`UPDATE ${table} SET body = ? WHERE ${KEYS[table] ?? "id"} = ?`, body, key);
}

/** Stores a long text in `pieces`, and returns what goes into the row's `body` column. */
export function storeBody(sql: Sql, owner: string, json: string): string {
  sql.all("DELETE FROM pieces WHERE owner = ?", owner);
  if (json.length <= PIECE_CHARS) return json;
  for (let number = 0, start = 0, end = 0; start < json.length; number++, start = end) {
    end = start + PIECE_CHARS;
    if ((json.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    sql.all("INSERT INTO pieces VALUES (?, ?, ?)", owner, number, json.slice(start, end));
  }
  return "+";
}
