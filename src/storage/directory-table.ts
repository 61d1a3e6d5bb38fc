import type { SessionSummary } from "../core/protocol/types.ts";
import { finderOf } from "../core/view/search.ts";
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
> & {
  /** Words that the row's title or user must hold. Only `page` takes it. */
  named?: string;
};

/** How many rows a search by name reads at a time. */
const SCANNED_ROWS = 1_000;

/** Rows of format 1 lack `needsAttention`. Their status tells most of it. */
const NEEDS_ATTENTION = `coalesce(body ->> 'needsAttention', body ->> 'status' IN ('waiting', 'crashed'))`;
const SUMMARY = `json_insert(body, '$.needsAttention', json(iif(${NEEDS_ATTENTION}, 'true', 'false')))`;

/** The table's name carries its format version (L7). The partial indexes serve a team's long list. */
const SCHEMA = [
  `CREATE TABLE IF NOT EXISTS sessions_1
    (id TEXT PRIMARY KEY, number INTEGER NOT NULL, place TEXT, body TEXT) WITHOUT ROWID`,
  "CREATE INDEX IF NOT EXISTS sessions_1_place ON sessions_1 (place)",
  `CREATE INDEX IF NOT EXISTS sessions_1_user ON sessions_1 (body ->> 'user', place)
    WHERE body ->> 'user' IS NOT NULL`,
  `CREATE INDEX IF NOT EXISTS sessions_1_attention ON sessions_1 (place) WHERE ${NEEDS_ATTENTION}`,
];

export function matches(summary: SessionSummary, filter: ListFilter): boolean {
  return Object.entries(filter).every(
    ([name, value]) => value === undefined || summary[name as keyof SessionSummary] === value,
  );
}

/** Gives a test of whether a row's title, or the user whose session it is, holds these words. */
export function nameTest(q: string): (summary: SessionSummary) => boolean {
  const find = finderOf(q);
  return ({ title, user }) => [title, user].some((name) => name && find(name));
}

/** The table behind a directory. A removed session keeps its row, so a late write cannot revive it. */
export class DirectoryTable {
  readonly #sql: Sql;
  #hasSchema = false;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** False if a later write from that session has already arrived. */
  record(sessionId: string, number: number, summary: SessionSummary | null): boolean {
    if (!this.#hasSchema) for (const statement of SCHEMA) this.#sql.all(statement);
    this.#hasSchema = true;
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
    const { named, needsAttention, ...fields } = filter;
    if (named !== undefined) return this.#named(named, after, limit, { needsAttention, ...fields });
    const given = Object.entries(fields).filter(([, value]) => value !== undefined);
    const tests = given.map(([name]) => `AND body ->> '${name}' = ?`);
    if (needsAttention !== undefined)
      tests.push(`AND ${needsAttention ? "" : "NOT"} ${NEEDS_ATTENTION}`);
    const rows = this.#sql.all<{ place: string; summary: string }>(
      `SELECT place, ${SUMMARY} AS summary FROM sessions_1 WHERE place < ? ${tests.join(" ")} ORDER BY place DESC LIMIT +?`,
      after ?? "~",
      ...given.map(([, value]) => (typeof value === "boolean" ? Number(value) : value)),
      limit + 1,
    );
    const sessions = rows
      .slice(0, limit)
      .map(({ summary }) => JSON.parse(summary) as SessionSummary);
    return rows.length > limit
      ? { sessions, hasMore: true, next: rows[limit - 1]?.place }
      : { sessions, hasMore: false };
  }

  /** SQLite folds neither accents nor the case of most scripts, so the rows are tested here. */
  #named(q: string, start: string | undefined, limit: number, filter: ListFilter): DirectoryPage {
    const isNamed = nameTest(q);
    const found: SessionSummary[] = [];
    let after = start;
    do {
      const { sessions, next } = this.page(after, SCANNED_ROWS, filter);
      found.push(...sessions.filter(isNamed));
      after = next;
    } while (after !== undefined && found.length <= limit);
    const sessions = found.slice(0, limit);
    const last = found.length > limit && sessions.at(-1);
    return last ? { sessions, hasMore: true, next: placeOf(last) } : { sessions, hasMore: false };
  }
}

/** Sorts as text by time, and then by id. */
export function placeOf({ updatedAt, id }: SessionSummary): string {
  return `${`${updatedAt}`.padStart(15, "0")}.${id}`;
}
