import { sizeOf } from "../core/context/tokens.ts";
import { byteLength } from "../core/protocol/json.ts";
import type { Message } from "../core/protocol/types.ts";
import type { Entry } from "../core/session/entries.ts";
import type { ReaderKind } from "../core/session/head.ts";
import { mustExist, type Records } from "../core/session/records.ts";
import { Chains, LINK, type LinkRow, toLink } from "./links.ts";
import { type Row, Rows } from "./rows.ts";
import { LIST, type Sql } from "./sql.ts";

interface EntryRow {
  position: number;
  remembered: number;
  forgottenBy: NonNullable<Message["forgottenBy"]> | null;
  body: string;
}

const ENTRY = "position, remembered, forgotten_by AS forgottenBy, body";

/** Bodies are read together up to this size each, and larger ones as they are reached. */
const SMALL_BYTES = 64 * 1024;
const SMALL_ENTRY = `position, remembered, forgotten_by AS forgottenBy,
  iif(bytes > ${SMALL_BYTES}, '', body) AS body`;
const READ_ROWS = 32;

function rowOf(entry: Entry): Row {
  const { message } = entry;
  const text = JSON.stringify(entry);
  return {
    key: entry.position,
    json: text,
    columns: {
      parent: entry.parent,
      message_id: message?.id ?? null,
      role: message?.role ?? null,
      turn_id: entry.message ? entry.message.turnId : entry.turnId,
      bytes: byteLength(text),
      size: JSON.stringify(sizeOf(entry)),
      remembered: message?.remembered === false ? 0 : 1,
      forgotten_by: message?.forgottenBy ?? null,
      addressed: Number(message?.to !== undefined || message?.role === "system"),
    },
  };
}

/** Which messages each kind of reader may see. `isShown` says the same of one message (O1). */
const SHOWN: Record<ReaderKind, string> = {
  full: "TRUE",
  customer: "NOT addressed",
  guest: "NOT addressed",
  share: "NOT addressed AND (remembered OR forgotten_by IS NOT 'edit')",
};

/** The transcript and memory. A body is written once; only whether it is remembered changes (L4). */
export function entryStore(sql: Sql): Records["entries"] {
  const rows = new Rows<Entry>(sql, "entries", "position");

  const chains = new Chains(sql);

  function addAll(entries: Entry[]): void {
    for (const { position } of entries) chains.added(position);
    rows.addAll(entries.map(rowOf));
  }

  function toEntry({ position, remembered, forgottenBy, body }: EntryRow): Entry {
    const entry = rows.parse(position, body);
    if (entry.message) {
      entry.message.remembered = remembered === 1;
      if (forgottenBy && !remembered) entry.message.forgottenBy = forgottenBy;
      else delete entry.message.forgottenBy;
    }
    return entry;
  }

  function one<Found>(columns: string, position: number): Found {
    const [row] = sql.all<Found>(`SELECT ${columns} FROM entries WHERE position = ?`, position);
    return mustExist(row, `entry ${position}`);
  }

  /** For a row of `SMALL_ENTRY`. */
  function withBody(row: EntryRow): Entry {
    return toEntry(row.body ? row : one(ENTRY, row.position));
  }

  /** In order. They come as one value, since each row of an answer costs far more than its number. */
  function positionsOf(query: string): number[] {
    const all = `SELECT json_group_array(position) AS list FROM (${query})`;
    const positions: number[] = JSON.parse(sql.all<{ list: string }>(all)[0]?.list ?? "[]");
    return positions.sort((a, b) => a - b);
  }

  return {
    add: (entry) => addAll([entry]),
    addAll,
    *getAll(positions) {
      const query = `SELECT ${SMALL_ENTRY} FROM json_each(?) CROSS JOIN entries ON position = value`;
      for (let start = 0; start < positions.length; start += READ_ROWS) {
        const list = JSON.stringify(positions.slice(start, start + READ_ROWS));
        for (const row of sql.all<EntryRow>(query, list)) yield withBody(row);
      }
    },
    messages: () => positionsOf("SELECT position FROM entries WHERE role IS NOT NULL"),
    versioned: () => positionsOf("SELECT position FROM entries WHERE version_group IS NOT NULL"),
    possibleVersions: () =>
      positionsOf(
        `SELECT own.position FROM entries AS own LEFT JOIN entries AS up ON up.position = own.parent
         WHERE iif(own.role = 'user', own.body = '+' OR instr(own.body, '"editOf":'),
           own.role = 'assistant' AND (up.role IS NOT 'user' OR up.turn_id IS NOT own.turn_id
             OR up.body = '+' OR instr(up.body, '"steer":true')))`,
      ),
    rewrite(entry) {
      const text = JSON.stringify(entry);
      rows.rewrite(entry.position, text);
      chains.rewritten(entry.position);
      const query = "UPDATE entries SET bytes = ?, size = ? WHERE position = ?";
      sql.all(query, byteLength(text), JSON.stringify(sizeOf(entry)), entry.position);
    },
    replyOf: (turnId) =>
      sql.all<{ position: number }>(
        "SELECT position FROM entries WHERE turn_id = ? AND role = 'assistant' ORDER BY position DESC LIMIT 1",
        turnId,
      )[0]?.position,
    firstReplyOf: (turnId, after) =>
      sql.all<{ position: number }>(
        `SELECT position FROM entries WHERE position > ? AND turn_id = ? AND role = 'assistant'
          ORDER BY position LIMIT 1`,
        after,
        turnId,
      )[0]?.position,
    descendants(position) {
      const found = new Set([position]);
      const query = "SELECT position, parent FROM entries WHERE position > ? ORDER BY position";
      for (const row of sql.all<LinkRow>(query, position)) {
        if (found.has(row.parent)) found.add(row.position);
      }
      return [...found];
    },
    versionGroupOf: (position) =>
      one<{ name: string | null }>("version_group AS name", position).name ?? undefined,
    setVersionGroup(position, group) {
      const query =
        "UPDATE entries SET version_group = ? WHERE position = ? AND version_group IS NULL";
      sql.all(query, group, position);
    },
    versions: (group, limit) =>
      sql
        .all<{ messageId: string; turnId: string | null }>(
          `SELECT message_id AS messageId, turn_id AS turnId FROM entries WHERE version_group = ?
            ORDER BY position DESC LIMIT +?`,
          group,
          limit,
        )
        .reverse(),
    versionGroups: (messageIds) =>
      new Map(
        sql
          .all<{ id: string; name: string }>(
            `SELECT message_id AS id, version_group AS name FROM entries
              WHERE message_id IN ${LIST} AND +version_group IS NOT NULL`,
            JSON.stringify(messageIds),
          )
          .map(({ id, name }) => [id, name]),
      ),
    notes: () => positionsOf("SELECT position FROM entries WHERE role IS NULL"),
    get: (position) => toEntry(one(ENTRY, position)),
    link: (position) => toLink(one(LINK, position)),
    find: (id) =>
      sql.all<{ position: number }>("SELECT position FROM entries WHERE message_id = ?", id)[0]
        ?.position,
    mark(position, forgottenBy) {
      const query = `UPDATE entries SET remembered = ?, forgotten_by = iif(forgotten_by = 'edit', 'edit', ?)
        WHERE position = ? RETURNING forgotten_by AS forgottenBy`;
      return sql.all<EntryRow>(query, forgottenBy ? 0 : 1, forgottenBy, position)[0]?.forgottenBy;
    },
    clearReplaced(position) {
      sql.all(
        "UPDATE entries SET forgotten_by = NULL WHERE position = ? AND forgotten_by = 'edit'",
        position,
      );
    },
    lastRememberedWithin: (after, through, count) =>
      sql.all<{ position: number | null }>(
        `SELECT max(position) AS position FROM (SELECT position FROM entries
         WHERE position > ? AND position <= ? AND remembered AND role IS NOT NULL
         ORDER BY position LIMIT +?) HAVING count(*) = ?`,
        after,
        through,
        count,
        count,
      )[0]?.position ?? through,
    *chain(position, from) {
      const positions = chains.read(position, from, Infinity).map((link) => link.position);
      // With no branch inside it, a chain is a range, whose rows are read once each.
      const first = positions[0] ?? 0;
      const found =
        positions.length === position - first + 1
          ? sql.all<EntryRow>(
              `SELECT ${SMALL_ENTRY} FROM entries WHERE position BETWEEN ? AND ? ORDER BY position`,
              first,
              position,
            )
          : sql.all<EntryRow>(
              `SELECT ${SMALL_ENTRY} FROM json_each(?) CROSS JOIN entries ON position = value`,
              JSON.stringify(positions),
            );
      for (const row of found) yield withBody(row);
    },
    links: (position, from, limit) => chains.read(position, from, limit),
    after: (position) =>
      sql
        .all<LinkRow>(
          `SELECT ${LINK} FROM entries WHERE position > ? ORDER BY position LIMIT 1`,
          position,
        )
        .map(toLink)[0],
    forgotten: () =>
      new Map(
        sql
          .all<EntryRow>(
            "SELECT position, forgotten_by AS forgottenBy FROM entries WHERE NOT remembered AND role IS NOT NULL",
          )
          .map(({ position, forgottenBy }) => [position, forgottenBy ?? undefined]),
      ),
    before: (position, limit, kind = "full") =>
      sql
        .all<LinkRow>(
          `SELECT ${LINK} FROM entries WHERE position < ? AND role IS NOT NULL AND ${SHOWN[kind]}
         ORDER BY position DESC LIMIT +?`,
          position,
          limit,
        )
        .map(toLink),
  };
}
