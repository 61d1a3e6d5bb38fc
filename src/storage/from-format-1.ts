import { linkReply, upgradeEffect } from "../core/archive/format-1.ts";
import { InlineFiles } from "../core/files/inline.ts";
import { fingerprint } from "../core/protocol/fingerprint.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Message } from "../core/protocol/types.ts";
import { emptyPrompting } from "../core/session/context.ts";
import type { Entry } from "../core/session/entries.ts";
import type { Head, OpenTurn } from "../core/session/head.ts";
import { emptyHead } from "../core/session/head.ts";
import { type Records, stored } from "../core/session/records.ts";
import { withQueued } from "../core/view/queue.ts";
import { sqlRecords } from "./records.ts";
import { Rows } from "./rows.ts";
import { createTables, writeFormat } from "./schema.ts";
import type { Sql } from "./sql.ts";

/** A step ends after this many rows, or once it has read `pageBytes`. */
const STEP_ROWS = 500;

type Key = string | number;

/** How far the upgrade has come. It is stored in `meta` until the upgrade is done. */
interface Progress {
  pass: number;
  after?: Key;
}

interface Upgrading {
  sql: Sql;
  records: Records;
  saved: { head: Head; replayAfter: number } | undefined;
}

/** One walk over a table, in order of its key. */
interface Pass {
  table: string;
  key: "id" | "position" | "slot";
  upgrade(key: never, context: Upgrading): void;
}

/** A reply is linked to effects that are upgraded, and an effect may repeat a file of its reply. */
const PASSES: Pass[] = [
  { table: "log", key: "slot", upgrade: dropLargeCommit },
  { table: "commands", key: "id", upgrade: referToReceipt },
  { table: "turns", key: "id", upgrade: numberTurn },
  { table: "effects", key: "id", upgrade: upgradeEffectRow },
  { table: "entries_1", key: "position", upgrade: moveEntry },
  { table: "effects", key: "id", upgrade: storeEffectFiles },
  { table: "inputs", key: "id", upgrade: storeInputFiles },
];

/** Changes the tables and the head. From here on the release that wrote format 1 refuses to read. */
export function beginUpgrade(sql: Sql): void {
  sql.all("ALTER TABLE entries RENAME TO entries_1");
  sql.all("ALTER TABLE effects ADD COLUMN signature TEXT");
  sql.all("ALTER TABLE effects ADD COLUMN settled_by TEXT");
  sql.all("ALTER TABLE effects ADD COLUMN raw_signature TEXT");
  sql.all("ALTER TABLE states ADD COLUMN copy INTEGER");
  sql.all("ALTER TABLE states ADD COLUMN step INTEGER");
  sql.all("ALTER TABLE turns ADD COLUMN number INTEGER");
  sql.all("DROP INDEX effects_turn");
  sql.all("DROP INDEX turns_after");
  createTables(sql);
  sql.all(`INSERT INTO jobs
    SELECT key, due_at, json_remove(json_set(body, '$.kind', body ->> 'to'), '$.to') FROM outbox`);
  sql.all("DROP TABLE outbox");
  upgradeHead(sql);
  progressOf(sql).put("upgrade", JSON.stringify({ pass: 0 }));
  writeFormat(sql);
}

/** Upgrades the next rows. False if no upgrade is under way. */
export function continueUpgrade(sql: Sql): boolean {
  const progress = progressOf(sql).get("upgrade");
  if (!progress) return false;
  const pass = PASSES[progress.pass];
  if (pass) {
    const after = walk(sql, pass, progress.after ?? (pass.key === "id" ? "" : -1));
    const next = after === undefined ? { pass: progress.pass + 1 } : { ...progress, after };
    progressOf(sql).put("upgrade", JSON.stringify(next));
  } else {
    sql.all("DROP TABLE entries_1");
    progressOf(sql).delete("upgrade");
  }
  return true;
}

function progressOf(sql: Sql): Rows<Progress> {
  return new Rows(sql, "meta", "key");
}

/** Returns the last key that it upgraded, or undefined if none was left. */
function walk(sql: Sql, { table, key, upgrade }: Pass, after: Key): Key | undefined {
  const saved = new Rows<NonNullable<Upgrading["saved"]>>(sql, "meta", "key").get("head");
  const context = { sql, records: sqlRecords(sql), saved };
  // A body that goes on in `pieces` is not measured, and gets the rest of the step.
  const query = `SELECT ${key} AS key, iif(body = '+', ?, length(body)) AS chars FROM ${table}
    WHERE ${key} > ? ORDER BY ${key} LIMIT 1`;
  let last: Key | undefined;
  for (let rows = 0, chars = 0; rows < STEP_ROWS && chars < FIXED_LIMITS.pageBytes; rows++) {
    const [row] = sql.all<{ key: Key; chars: number }>(
      query,
      FIXED_LIMITS.pageBytes,
      last ?? after,
    );
    if (!row) break;
    upgrade(row.key as never, context);
    last = row.key;
    chars += row.chars;
  }
  return last;
}

/** What format 1's head had in place of today's fields. */
type Format1Head = Omit<Head, "turn"> & {
  turn: (Omit<OpenTurn, "phase"> & { phase: OpenTurn["phase"] | "crashed" }) | null;
  counts: { letters: number };
  crashReason: string | null;
  outboxDueAt: number | null;
};

function upgradeHead(sql: Sql): void {
  const meta = new Rows<{ head: Format1Head }>(sql, "meta", "key");
  const saved = meta.get("head");
  if (!saved) return;
  const {
    crashReason,
    outboxDueAt,
    turn,
    counts: { letters, ...counts },
    ...rest
  } = saved.head;
  const progress = turn && { id: turn.id, retries: turn.retries, actedUnasked: turn.actedUnasked };
  const head: Head = {
    ...emptyHead(),
    ...rest,
    prompting: emptyPrompting(),
    queue: rest.queue.reduce(withQueued, []),
    counts: { ...counts, jobs: letters },
    jobsDueAt: outboxDueAt,
    crash: crashReason === null ? null : { reason: crashReason, turn: progress },
    turn:
      turn && turn.phase !== "crashed"
        ? { ...turn, phase: turn.phase, attempt: { ...turn.attempt, runningCalls: [] } }
        : null,
  };
  meta.put("head", JSON.stringify({ ...saved, head }));
}

/** It may hold a file inline. A reader who would have been sent it gets a view. */
function dropLargeCommit(slot: number, { sql, saved }: Upgrading): void {
  const query = "SELECT 1 FROM log WHERE slot = ? AND chars > ? AND seq <= ?";
  const found = sql.all(query, slot, FIXED_LIMITS.inlineFileBytes, saved?.replayAfter ?? 0);
  if (found.length > 0) new Rows(sql, "log", "slot").delete(slot);
}

/** Format 1 kept a revert's answer whole, with copies of the inputs that it discarded. */
function referToReceipt(id: string, { sql }: Upgrading): void {
  type Result = { id: string; state: unknown; discardedInputs?: unknown; receipt?: { id: string } };
  const commands = new Rows<{ result: Result }>(sql, "commands", "id");
  const record = stored(commands.get(id), "a command");
  const { receipt, ...rest } = record.result;
  if (!receipt && !rest.discardedInputs) return;
  const result = receipt
    ? { ...rest, receiptId: receipt.id }
    : { receiptId: rest.id, state: rest.state };
  commands.rewrite(id, JSON.stringify({ ...record, result }));
}

function numberTurn(id: string, { records: { turns } }: Upgrading): void {
  turns.put(stored(turns.get(id), "a turn"));
}

function upgradeEffectRow(id: string, { records, saved }: Upgrading): void {
  const old = stored(records.effects.get(id), "an effect");
  const record = upgradeEffect(old, records.turns.get(old.effect.turnId)?.turn.inputId ?? "");
  // A remote runner outlives the upgrade, and may yet report what it is running.
  if (saved?.head.lease && old.effect.status === "running") {
    const runner = fingerprint(saved.head.lease.token);
    record.runs = [{ epoch: saved.head.epoch, toolCallId: old.toolCallId, runner }];
  }
  records.effects.put(record);
}

function moveEntry(position: number, { sql, records }: Upgrading): void {
  type Row = { body: string; remembered: number; forgottenBy: Message["forgottenBy"] | null };
  const query = `DELETE FROM entries_1 WHERE position = ?
    RETURNING body, remembered, forgotten_by AS forgottenBy`;
  const { body, remembered, forgottenBy } = stored(sql.all<Row>(query, position)[0], "an entry");
  // Its pieces are stored under the table's first name.
  const rows = new Rows<Entry & { offset: number }>(sql, "entries", "position");
  const { offset: _, ...entry } = rows.parse(position, body);
  if (entry.message) {
    entry.message.remembered = remembered === 1;
    entry.message.forgottenBy = forgottenBy ?? undefined;
  }
  records.entries.add(new InlineFiles(records).fromEntry(linkReply(records, entry as Entry)));
}

function storeEffectFiles(id: string, { records }: Upgrading): void {
  const record = stored(records.effects.get(id), "an effect");
  const effect = new InlineFiles(records).fromPart(record.effect);
  if (effect.output !== record.effect.output) records.effects.put({ ...record, effect });
}

function storeInputFiles(id: string, { sql, records }: Upgrading): void {
  const record = stored(records.inputs.get(id), "an input");
  const input = new InlineFiles(records).fromPart(record.input);
  if (input.parts === record.input.parts) return;
  new Rows(sql, "inputs", "id").rewrite(id, JSON.stringify({ ...record, input }));
}
