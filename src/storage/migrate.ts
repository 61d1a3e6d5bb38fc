import { linkEffects, upgradeEffect } from "../core/archive/format-1.ts";
import { refuse } from "../core/protocol/errors.ts";
import { fingerprint } from "../core/protocol/fingerprint.ts";
import { emptyPrompting } from "../core/session/context.ts";
import type { Entry } from "../core/session/entries.ts";
import type { Head, OpenTurn } from "../core/session/head.ts";
import { emptyHead } from "../core/session/head.ts";
import { type Records, stored } from "../core/session/records.ts";
import { withQueued } from "../core/view/queue.ts";
import { sqlRecords } from "./records.ts";
import { Rows } from "./rows.ts";
import { createTables, FORMAT, writeFormat } from "./schema.ts";
import type { Sql } from "./sql.ts";

/** L7. Brings storage to this format. False if there is none, and then none is made (A1). */
export function migrate(sql: Sql): boolean {
  if (sql.all("SELECT 1 FROM sqlite_master WHERE name = 'meta'").length === 0) return false;
  const format = Number(
    sql.all<{ body: string }>("SELECT body FROM meta WHERE key = 'format'")[0]?.body,
  );
  if (!(format <= FORMAT)) {
    refuse(
      "unavailable",
      `This session is stored in format ${format}; this release reads up to ${FORMAT}.`,
    );
  }
  if (format === 1) {
    sql.transaction(() => {
      fromFormat1(sql);
      writeFormat(sql);
    });
  }
  return true;
}

function fromFormat1(sql: Sql): void {
  sql.all("ALTER TABLE effects ADD COLUMN signature TEXT");
  sql.all("ALTER TABLE effects ADD COLUMN settled_by TEXT");
  sql.all("ALTER TABLE effects ADD COLUMN raw_signature TEXT");
  sql.all("ALTER TABLE entries ADD COLUMN size TEXT");
  sql.all("ALTER TABLE states ADD COLUMN copy INTEGER");
  sql.all("ALTER TABLE states ADD COLUMN step INTEGER");
  sql.all("DROP INDEX effects_turn");
  sql.all("DROP INDEX turns_after");
  sql.all("ALTER TABLE turns ADD COLUMN number INTEGER");
  numberTurns(sql);
  sql.all("ALTER TABLE entries ADD COLUMN addressed INTEGER NOT NULL DEFAULT 0");
  sql.all("UPDATE entries SET addressed = 1 WHERE role = 'system'");
  createTables(sql);
  sql.all(`INSERT INTO jobs
    SELECT key, due_at, json_remove(json_set(body, '$.kind', body ->> 'to'), '$.to') FROM outbox`);
  sql.all("DROP TABLE outbox");
  upgradeHead(sql);
  const records = sqlRecords(sql);
  upgradeEffects(sql, records);
  linkReplies(sql);
  referToReceipts(sql);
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

/** Only a raised limit on `metadata` made a turn too long for its row. */
function numberTurns(sql: Sql): void {
  sql.all("UPDATE turns SET number = body ->> '$.turn.number' WHERE json_valid(body)");
  const { turns } = sqlRecords(sql);
  for (const { id } of sql.all<{ id: string }>("SELECT id FROM turns WHERE number IS NULL"))
    turns.put(stored(turns.get(id), "a turn"));
}

function upgradeEffects(sql: Sql, records: Records): void {
  const head = new Rows<{ head: Head }>(sql, "meta", "key").get("head")?.head;
  for (const { id } of sql.all<{ id: string }>("SELECT id FROM effects")) {
    const old = stored(records.effects.get(id), "an effect");
    const record = upgradeEffect(old, records.turns.get(old.effect.turnId)?.turn.inputId ?? "");
    // A remote runner outlives the upgrade, and may yet report what it is running.
    if (head?.lease && old.effect.status === "running") {
      const runner = fingerprint(head.lease.token);
      record.runs = [{ epoch: head.epoch, toolCallId: old.toolCallId, runner }];
    }
    records.effects.put(record);
  }
}

function linkReplies(sql: Sql): void {
  const entries = new Rows<Entry>(sql, "entries", "position");
  const replies = sql.all<{ position: number; turnId: string }>(
    `SELECT position, turn_id AS turnId FROM entries
     WHERE role = 'assistant' AND turn_id IN (SELECT turn_id FROM effect_uses)`,
  );
  for (const { position, turnId } of replies) {
    const entry = stored(entries.get(position), "a reply");
    const effects = sql.all<{ id: string; signature: string }>(
      `SELECT id, signature FROM effects
       WHERE id IN (SELECT effect_id FROM effect_uses WHERE turn_id = ?) ORDER BY +number`,
      turnId,
    );
    if (entry.message) entry.message.parts = linkEffects(entry.message.parts, effects);
    entries.rewrite(position, JSON.stringify(entry));
  }
}

/** Format 1 kept a revert's answer whole, with copies of the inputs that it discarded. */
function referToReceipts(sql: Sql): void {
  type Result = { id: string; state: unknown; discardedInputs?: unknown; receipt?: { id: string } };
  const commands = new Rows<{ result: Result }>(sql, "commands", "id");
  for (const { id } of sql.all<{ id: string }>("SELECT id FROM commands")) {
    const record = stored(commands.get(id), "a command");
    const { receipt, ...rest } = record.result;
    if (!receipt && !rest.discardedInputs) continue;
    const result = receipt
      ? { ...rest, receiptId: receipt.id }
      : { receiptId: rest.id, state: rest.state };
    commands.rewrite(id, JSON.stringify({ ...record, result }));
  }
}
