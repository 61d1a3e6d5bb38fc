import { byteLength } from "../core/protocol/json.ts";
import type { Message } from "../core/protocol/types.ts";
import { type Entry, weigh } from "../core/session/entries.ts";
import { type Link, type Records, stored } from "../core/session/records.ts";
import { Rows } from "./rows.ts";
import type { Sql } from "./sql.ts";

interface EntryRow {
  position: number;
  remembered: number;
  forgottenBy: NonNullable<Message["forgottenBy"]> | null;
  body: string;
}

const ENTRY = "position, remembered, forgotten_by AS forgottenBy, body";
const LINK = "position, parent, weight, message_id AS messageId, role, turn_id AS turnId, bytes";

/** The transcript and memory. A body is written once; only whether it is remembered changes (L4). */
export function entryStore(sql: Sql): Records["entries"] {
  const rows = new Rows<Entry>(sql, "entries", "position");

  function toEntry({ position, remembered, forgottenBy, body }: EntryRow): Entry {
    const entry = rows.parse(position, body);
    if (entry.message) {
      entry.message.remembered = remembered === 1;
      if (forgottenBy) entry.message.forgottenBy = forgottenBy;
      else delete entry.message.forgottenBy;
    }
    return entry;
  }

  function one<Row>(columns: string, position: number): Row {
    const [row] = sql.all<Row>(`SELECT ${columns} FROM entries WHERE position = ?`, position);
    return stored(row, `entry ${position}`);
  }

  return {
    add(entry) {
      const { message } = entry;
      const text = JSON.stringify(entry);
      rows.put(entry.position, text, {
        parent: entry.parent,
        weight: entry.offset + weigh(entry),
        message_id: message?.id ?? null,
        role: message?.role ?? null,
        turn_id: entry.message ? entry.message.turnId : entry.turnId,
        bytes: byteLength(text),
        remembered: message?.remembered === false ? 0 : 1,
        forgotten_by: message?.forgottenBy ?? null,
      });
    },
    get: (position) => toEntry(one(ENTRY, position)),
    link: (position) => one(LINK, position),
    find: (id) =>
      sql.all<{ position: number }>("SELECT position FROM entries WHERE message_id = ?", id)[0]
        ?.position,
    mark(position, forgottenBy) {
      const query = "UPDATE entries SET remembered = ?, forgotten_by = ? WHERE position = ?";
      sql.all(query, forgottenBy ? 0 : 1, forgottenBy, position);
    },
    // The walk stops at the first entry that starts too early, without reading its body.
    chain: (position, fromOffset) =>
      sql
        .all<EntryRow>(
          `WITH RECURSIVE chain (at, parent) AS (
             SELECT position, parent FROM entries WHERE position = ?1
             UNION ALL
             SELECT position, entries.parent FROM chain JOIN entries ON position = chain.parent
             WHERE coalesce((SELECT weight FROM entries AS p WHERE p.position = entries.parent), 0) >= ?2)
           SELECT ${ENTRY} FROM chain CROSS JOIN entries ON position = at`,
          position,
          fromOffset,
        )
        .map(toEntry)
        .reverse(),
    after: (position) =>
      sql.all<Link>(
        `SELECT ${LINK} FROM entries WHERE position > ? ORDER BY position LIMIT 1`,
        position,
      )[0],
    forgotten: () =>
      new Map(
        sql
          .all<EntryRow>(
            "SELECT position, forgotten_by AS forgottenBy FROM entries WHERE NOT remembered AND role IS NOT NULL",
          )
          .map(({ position, forgottenBy }) => [position, forgottenBy ?? undefined]),
      ),
    before: (position, limit) =>
      sql.all<Link>(
        `SELECT ${LINK} FROM entries WHERE position < ? AND role IS NOT NULL
         ORDER BY position DESC LIMIT +?`,
        position,
        limit,
      ),
  };
}
