import type { SessionSummary } from "../core/protocol/types.ts";
import type { Sql } from "./sql.ts";

export interface DirectoryPage {
  sessions: SessionSummary[];
  hasMore: boolean;
  /** With `hasMore`: the `after` that fetches the next page. */
  next?: string;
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

  page(after: string | undefined, limit: number): DirectoryPage {
    if (this.#sql.all("SELECT 1 FROM sqlite_master WHERE name = 'sessions_1'").length === 0) {
      return { sessions: [], hasMore: false };
    }
    const query = "SELECT place, body FROM sessions_1 WHERE place < ? ORDER BY place DESC LIMIT +?";
    const rows = this.#sql.all<{ place: string; body: string }>(query, after ?? "~", limit + 1);
    const sessions = rows.slice(0, limit).map(({ body }) => JSON.parse(body) as SessionSummary);
    return rows.length > limit
      ? { sessions, hasMore: true, next: rows[limit - 1]?.place }
      : { sessions, hasMore: false };
  }
}

/** Sorts as text by time, and then by id. */
function placeOf({ updatedAt, id }: SessionSummary): string {
  return `${`${updatedAt}`.padStart(15, "0")}.${id}`;
}
