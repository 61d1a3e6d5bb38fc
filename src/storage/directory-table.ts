import type { SessionSummary } from "../core/protocol/types.ts";
import type { Sql } from "./sql.ts";

export interface DirectoryPage {
  sessions: SessionSummary[];
  hasMore: boolean;
  /** With `hasMore`: the `after` that fetches the next page. */
  next?: string;
}

/** Which rows of a list are wanted. Each field that is given must equal the row's. */
export type ListFilter = Partial<
  Pick<SessionSummary, "status" | "unread" | "needsAttention" | "user">
>;

/** Rows of format 1 lack `needsAttention`. Their status tells most of it. */
const SUMMARY = `json_insert(body, '$.needsAttention',
  json(iif(body ->> 'status' IN ('waiting', 'crashed'), 'true', 'false')))`;

export function matches(summary: SessionSummary, filter: ListFilter): boolean {
  return Object.entries(filter).every(
    ([name, value]) => value === undefined || summary[name as keyof ListFilter] === value,
  );
}

/** The table behind a directory. A removed session keeps its row, so a late write cannot revive it. */
export class DirectoryTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** False if a later write from that session has already arrived. */
  record(sessionId: string, number: number, summary: SessionSummary | null): boolean {
    // The table's name carries its format version (L7).
    this.#sql.all(`CREATE TABLE IF NOT EXISTS sessions_1
      (id TEXT PRIMARY KEY, number INTEGER NOT NULL, place TEXT, body TEXT) WITHOUT ROWID`);
    this.#sql.all("CREATE INDEX IF NOT EXISTS sessions_1_place ON sessions_1 (place)");
    // Only a team's rows name a user, and a team's list is the one that grows long.
    this.#sql.all(`CREATE INDEX IF NOT EXISTS sessions_1_user ON sessions_1 (body ->> 'user', place)
      WHERE body ->> 'user' IS NOT NULL`);
    const written = this.#sql.all(
      `INSERT INTO sessions_1 VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
       SET number = excluded.number, place = excluded.place, body = excluded.body
       WHERE excluded.number > number RETURNING id`,
      sessionId,
      number,
      summary && placeOf(summary),
      summary && JSON.stringify(summary),
    );
    return written.length > 0;
  }

  page(after: string | undefined, limit: number, filter: ListFilter = {}): DirectoryPage {
    if (this.#sql.all("SELECT 1 FROM sqlite_master WHERE name = 'sessions_1'").length === 0) {
      return { sessions: [], hasMore: false };
    }
    const given = Object.entries(filter).filter(([, value]) => value !== undefined);
    const tests = given.map(
      ([name]) =>
        `AND ${name === "needsAttention" ? SUMMARY : "sessions_1.body"} ->> '${name}' = ?`,
    );
    const rows = this.#sql.all<{ place: string; body: string }>(
      `SELECT place, ${SUMMARY} AS body FROM sessions_1 WHERE place < ? ${tests.join(" ")} ORDER BY place DESC LIMIT +?`,
      after ?? "~",
      ...given.map(([, value]) => (typeof value === "boolean" ? Number(value) : value)),
      limit + 1,
    );
    const sessions = rows.slice(0, limit).map(({ body }) => JSON.parse(body) as SessionSummary);
    return rows.length > limit
      ? { sessions, hasMore: true, next: rows[limit - 1]?.place }
      : { sessions, hasMore: false };
  }
}

/** Sorts as text by time, and then by id. */
export function placeOf({ updatedAt, id }: SessionSummary): string {
  return `${`${updatedAt}`.padStart(15, "0")}.${id}`;
}
