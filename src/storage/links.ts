import type { Link } from "../core/session/records.ts";
import type { Sql } from "./sql.ts";

export const LINK = `position, entries.parent, message_id AS messageId, role, turn_id AS turnId,
  bytes, size`;

/** The newest ?3 positions of the chain that ends at ?1, back to ?2. */
const CHAIN = `WITH RECURSIVE chain (at, up) AS (
    SELECT position, parent FROM entries WHERE position = ?1 AND position >= ?2
    UNION ALL
    SELECT position, parent FROM chain JOIN entries ON position = up WHERE up >= ?2 LIMIT +?3)`;

export type LinkRow = Omit<Link, "size"> & { size: string };

export function toLink(row: LinkRow): Link {
  return { ...row, size: JSON.parse(row.size) };
}

/** A prompt seldom has more messages than this. */
const KEPT_LINKS = 4_096;
/** About 3 MB. The objects of an isolate share its memory, so they share this bound (F4). */
const ISOLATE_LINKS = 16_384;

type Kept = Map<number, Link>;

/** How many links each session of this isolate keeps. The one that has gone longest without adding any is first. */
const keptSizes = new Map<Kept, number>();
let keptInIsolate = 0;

/** Counts a session's links again, and drops those of other sessions until all fit. */
function boundKeptLinks(own: Kept): void {
  keptInIsolate += own.size - (keptSizes.get(own) ?? 0);
  keptSizes.delete(own);
  if (own.size > 0) keptSizes.set(own, own.size);
  for (const [kept, size] of keptSizes) {
    if (keptInIsolate <= ISOLATE_LINKS) return;
    kept.clear();
    keptSizes.delete(kept);
    keptInIsolate -= size;
  }
}

/**
 * Reads chains of links. Each turn walks the same stretch of memory several times, and rows that are
 * read are billed. So the links of the last long walk are kept in memory.
 */
export class Chains {
  readonly #sql: Sql;
  readonly #kept: Kept = new Map();
  /** An erasure has changed these, and its transaction may yet be rolled back. */
  readonly #rewritten = new Set<number>();

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** The newest `limit` links of the chain that ends at `position`, back to `from`, oldest first. */
  read(position: number, from: number, limit: number): Link[] {
    const links: Link[] = [];
    for (
      let at = position;
      at > 0 && at >= from && links.length < limit;
      at = links.at(-1)?.parent ?? 0
    ) {
      const kept = this.#kept.get(at);
      // What a turn has added since the last walk is a link or two, and older ones are known.
      const count =
        this.#kept.has(at - 1) || this.#kept.has(at - 2)
          ? 1
          : Math.min(limit - links.length, KEPT_LINKS);
      const found = kept ? [kept] : this.#select(at, from, count);
      if (found.length === 0) break;
      for (const link of found) links.push(link);
    }
    return links.reverse();
  }

  #select(position: number, from: number, limit: number): Link[] {
    const query = `${CHAIN} SELECT ${LINK} FROM chain CROSS JOIN entries ON position = at`;
    const links = this.#sql.all<LinkRow>(query, position, from, limit).map(toLink);
    if (this.#kept.size + links.length > KEPT_LINKS) this.#kept.clear();
    for (const link of links)
      if (!this.#rewritten.has(link.position)) this.#kept.set(link.position, link);
    boundKeptLinks(this.#kept);
    return links;
  }

  /** A position is used again after a commit that was rolled back. */
  added(position: number): void {
    this.#kept.delete(position);
  }

  rewritten(position: number): void {
    this.#kept.delete(position);
    this.#rewritten.add(position);
  }
}
