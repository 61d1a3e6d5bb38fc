import { fileIdsInJson } from "../core/files/reference.ts";
import { STRETCH_CHARS, stretchesOf } from "../core/protocol/json.ts";
import type { Sql, SqlValue } from "./sql.ts";

/** No JSON starts with this. A body that does goes on in `pieces`. */
const CONTINUED = "+";

/** A file is kept for as long as a row of one of these refers to it (F3). */
const HOLD_FILES = new Set(["entries", "inputs", "effects", "waits"]);

/** What workerd allows a statement. */
const MAX_PARAMETERS = 100;
const SMALL_CHARS = 64 * 1024;

export interface Row {
  key: SqlValue;
  json: string;
  columns: Record<string, SqlValue>;
}

/** One table's rows by key, each with a JSON body of any size (L6). */
export class Rows<Body> {
  readonly #sql: Sql;
  readonly #table: string;
  readonly #key: string;

  constructor(sql: Sql, table: string, key: string) {
    this.#sql = sql;
    this.#table = table;
    this.#key = key;
  }

  get(key: SqlValue): Body | undefined {
    const [row] = this.#sql.all<{ body: string }>(
      `SELECT body FROM ${this.#table} WHERE ${this.#key} = ?`,
      key,
    );
    return row && this.parse(key, row.body);
  }

  /** The bodies of the rows that meet a condition, which may end in an `ORDER BY`. */
  where(condition: string, ...values: SqlValue[]): Body[] {
    const query = `SELECT ${this.#key} AS key, body FROM ${this.#table} WHERE ${condition}`;
    return this.#sql
      .all<{ key: SqlValue; body: string }>(query, ...values)
      .map(({ key, body }) => this.parse(key, body));
  }

  /** For a body that another query selected. */
  parse(key: SqlValue, body: string): Body {
    return JSON.parse(this.text(key, body)) as Body;
  }

  text(key: SqlValue, body: string): string {
    if (!body.startsWith(CONTINUED)) return body;
    const query = "SELECT text FROM pieces WHERE owner = ? ORDER BY number";
    const pieces = this.#sql.all<{ text: string }>(query, this.#owner(key));
    return pieces.map(({ text }) => text).join("");
  }

  put(key: SqlValue, json: string, columns: Record<string, SqlValue> = {}): void {
    const row = { ...columns, body: this.#spill(key, json) };
    this.#sql.all(this.#upsert(Object.keys(row), 1), key, ...Object.values(row));
  }

  /**
   * Like `put` for each, for rows that hold no pieces or files yet. It writes as many in one
   * statement as its parameters allow, since a statement costs more than a small row does.
   */
  addAll(rows: Row[]): void {
    const names = Object.keys(rows[0]?.columns ?? {}).concat("body");
    const perStatement = Math.floor(MAX_PARAMETERS / (names.length + 1));
    const full = this.#upsert(names, perStatement);
    let [values, count]: [SqlValue[], number] = [[], 0];
    for (const { key, json, columns } of rows) {
      const isPlain = json.length <= SMALL_CHARS && fileIdsInJson(json).length === 0;
      values.push(key, ...Object.values(columns), isPlain ? json : this.#spill(key, json));
      if (++count < perStatement && isPlain) continue;
      this.#sql.all(count === perStatement ? full : this.#upsert(names, count), ...values);
      [values, count] = [[], 0];
    }
    if (count > 0) this.#sql.all(this.#upsert(names, count), ...values);
  }

  #upsert(names: string[], rows: number): string {
    const values = Array(rows).fill(`(?${", ?".repeat(names.length)})`);
    return `INSERT INTO ${this.#table} (${this.#key}, ${names}) VALUES ${values}
       ON CONFLICT (${this.#key}) DO UPDATE SET ${names.map((name) => `${name} = excluded.${name}`)}`;
  }

  /** False, and nothing is written, if the key is taken. */
  insert(key: SqlValue, json: string): boolean {
    const isLarge = json.length > STRETCH_CHARS;
    const query = `INSERT INTO ${this.#table} (${this.#key}, body) VALUES (?, ?)
      ON CONFLICT DO NOTHING RETURNING 1`;
    const isNew = this.#sql.all(query, key, isLarge ? CONTINUED : json).length > 0;
    if (isNew && isLarge) this.#spill(key, json);
    return isNew;
  }

  /** Replaces the body of a row that exists, and leaves its other columns. */
  rewrite(key: SqlValue, json: string): void {
    const query = `UPDATE ${this.#table} SET body = ? WHERE ${this.#key} = ?`;
    this.#sql.all(query, this.#spill(key, json), key);
  }

  delete(key: SqlValue): void {
    this.#spill(key, "");
    this.#sql.all(`DELETE FROM ${this.#table} WHERE ${this.#key} = ?`, key);
  }

  clear(): void {
    this.#sql.all("DELETE FROM pieces WHERE owner LIKE ?", this.#owner("%"));
    this.#sql.all(`DELETE FROM ${this.#table}`);
  }

  #owner(key: SqlValue): string {
    return `${this.#table}:${key}`;
  }

  #recordFileHolders(owner: string, json: string): void {
    this.#sql.all("DELETE FROM file_holders WHERE holder = ?", owner);
    for (const id of fileIdsInJson(json)) {
      this.#sql.all("INSERT INTO file_holders VALUES (?, ?, NULL)", id, owner);
    }
  }

  #spill(key: SqlValue, json: string): string {
    const owner = this.#owner(key);
    if (HOLD_FILES.has(this.#table)) this.#recordFileHolders(owner, json);
    this.#sql.all("DELETE FROM pieces WHERE owner = ?", owner);
    if (json.length <= STRETCH_CHARS) return json;
    let number = 0;
    for (const text of stretchesOf(json)) {
      this.#sql.all("INSERT INTO pieces VALUES (?, ?, ?)", owner, number++, text);
    }
    return CONTINUED;
  }
}
