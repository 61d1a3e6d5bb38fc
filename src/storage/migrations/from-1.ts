import { callSignature, fingerprint } from "../../core/protocol/fingerprint.ts";
import type { Sql } from "../sql.ts";
import { type MigrationStep, parseBody, readBody, storeBody, writeBody } from "./step.ts";

/** Format 1 to format 2. The passes keep their order, because a session stores which one it is at. */
export const FROM_1: MigrationStep = {
  begin(sql) {
    for (const statement of SCHEMA_CHANGES) sql.all(statement);
    upgradeHead(sql);
  },
  passes: [
    { table: "log", key: "slot", where: "chars > 262144", visit: dropLargeCommit },
    { table: "commands", key: "id", visit: referToReceipt },
    { table: "turns", key: "id", visit: numberTurn },
    { table: "effects", key: "id", visit: upgradeEffect },
    { table: "entries_1", key: "position", visit: moveEntry },
  ],
  end(sql) {
    sql.all("DROP TABLE entries_1");
    // Entries have no sizes yet, and large files are still inline. See `../backfill.ts`.
    sql.all(`INSERT OR REPLACE INTO meta VALUES ('backfill', '{"pass":0}')`);
  },
};

const KEYED = "(id TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID";

const SCHEMA_CHANGES = [
  "ALTER TABLE entries RENAME TO entries_1",
  "ALTER TABLE effects ADD COLUMN signature TEXT",
  "ALTER TABLE effects ADD COLUMN settled_by TEXT",
  "ALTER TABLE effects ADD COLUMN raw_signature TEXT",
  "ALTER TABLE states ADD COLUMN copy INTEGER",
  "ALTER TABLE states ADD COLUMN step INTEGER",
  "ALTER TABLE turns ADD COLUMN number INTEGER",
  "DROP INDEX effects_turn",
  "DROP INDEX turns_after",
  `CREATE TABLE entries (position INTEGER PRIMARY KEY, parent INTEGER NOT NULL,
    message_id TEXT UNIQUE, role TEXT, turn_id TEXT, bytes INTEGER NOT NULL,
    remembered INTEGER NOT NULL, forgotten_by TEXT, size TEXT,
    addressed INTEGER NOT NULL DEFAULT 0, body TEXT NOT NULL)`,
  "CREATE TABLE contexts (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, body TEXT NOT NULL)",
  `CREATE TABLE instructions ${KEYED}`,
  `CREATE TABLE approvals ${KEYED}`,
  `CREATE TABLE schedules ${KEYED}`,
  `CREATE TABLE state_steps (step INTEGER PRIMARY KEY, copy INTEGER NOT NULL,
    spent INTEGER NOT NULL, body TEXT NOT NULL)`,
  `CREATE TABLE effect_uses (turn_id TEXT NOT NULL, effect_id TEXT NOT NULL, input_id TEXT NOT NULL,
    knows INTEGER NOT NULL, PRIMARY KEY (turn_id, effect_id)) WITHOUT ROWID`,
  `CREATE TABLE feedback (message_id TEXT NOT NULL, user_id TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (message_id, user_id)) WITHOUT ROWID`,
  `CREATE TABLE files (id TEXT PRIMARY KEY, first_id TEXT NOT NULL, media_type TEXT NOT NULL)
    WITHOUT ROWID`,
  `CREATE TABLE file_pieces (first_id TEXT NOT NULL, number INTEGER NOT NULL, bytes BLOB NOT NULL,
    PRIMARY KEY (first_id, number))`,
  `CREATE TABLE file_holders (file_id TEXT NOT NULL, holder TEXT NOT NULL, until INTEGER,
    PRIMARY KEY (file_id, holder)) WITHOUT ROWID`,
  `CREATE TABLE jobs (key TEXT PRIMARY KEY, due_at INTEGER NOT NULL, body TEXT NOT NULL)
    WITHOUT ROWID`,
  "CREATE INDEX contexts_at ON contexts (at)",
  "CREATE INDEX turns_after ON turns (after_id, number)",
  "CREATE INDEX states_copy ON states (copy) WHERE copy IS NOT NULL",
  "CREATE INDEX effect_uses_input ON effect_uses (input_id)",
  "CREATE INDEX effects_unknown ON effects (signature) WHERE status = 'unknown'",
  `CREATE INDEX IF NOT EXISTS effects_forgotten ON effects (number)
    WHERE NOT remembered AND status != 'failed'`,
  "CREATE INDEX file_holders_holder ON file_holders (holder)",
  "CREATE INDEX jobs_due ON jobs (due_at)",
  `INSERT INTO jobs
    SELECT key, due_at, json_remove(json_set(body, '$.kind', body ->> 'to'), '$.to') FROM outbox`,
  "DROP TABLE outbox",
];

interface Saved {
  replayAfter: number;
  head: {
    epoch: number;
    lease: { token: string } | null;
    queue: { bytes: number }[];
    turn: {
      id: string;
      phase: string;
      retries: number;
      actedUnasked: boolean;
      attempt: object;
    } | null;
    counts: { letters: number };
    crashReason: string | null;
    outboxDueAt: number | null;
  };
}

/** The fields that format 2 added to the head. */
const NEW_HEAD_FIELDS = {
  team: null,
  forkedFrom: null,
  hold: null,
  parked: [],
  dueSchedules: [],
  unattendedFirings: 0,
  failedTurnId: null,
  needsAttention: false,
  mayExpire: false,
  untoldResults: [],
};

const NEW_PROMPTING = {
  contextId: 0,
  ratio: 1,
  overhead: 0,
  learntTokens: null,
  summarizing: null,
  failures: 0,
  retryAtTurn: 0,
  uncounted: {},
};

function upgradeHead(sql: Sql): void {
  const saved = readBody<Saved>(sql, "meta", "head");
  if (!saved) return;
  const { crashReason, outboxDueAt, turn, counts: oldCounts, ...rest } = saved.head;
  const { letters, ...counts } = oldCounts;
  const progress = turn && { id: turn.id, retries: turn.retries, actedUnasked: turn.actedUnasked };
  const isOpen = turn && turn.phase !== "crashed";
  const head = {
    ...NEW_HEAD_FIELDS,
    ...rest,
    prompting: NEW_PROMPTING,
    queue: markClipped(rest.queue),
    counts: { ...counts, jobs: letters },
    jobsDueAt: outboxDueAt,
    crash: crashReason === null ? null : { reason: crashReason, turn: progress },
    turn: isOpen ? { ...turn, attempt: { ...turn.attempt, runningCalls: [] } } : null,
  };
  writeBody(sql, "meta", "head", { ...saved, head });
}

/** A view holds 1 MB of whole queued inputs. */
function markClipped(queue: Saved["head"]["queue"]): object[] {
  let shown = 0;
  return queue.map((item) => {
    if (shown + item.bytes > 2 ** 20) return { ...item, isClipped: true };
    shown += item.bytes;
    return item;
  });
}

/** A large commit may hold a file inline. A reader who would have been sent it gets a view. */
function dropLargeCommit(sql: Sql, slot: number): void {
  const replayAfter = readBody<Saved>(sql, "meta", "head")?.replayAfter ?? 0;
  const query = "DELETE FROM log WHERE slot = ? AND seq <= ? RETURNING 1";
  if (sql.all(query, slot, replayAfter).length > 0) storeBody(sql, `log:${slot}`, "");
}

/** Format 1 kept a revert's answer whole, with copies of the inputs that it discarded. */
function referToReceipt(sql: Sql, id: string): void {
  type Result = { id: string; state: unknown; discardedInputs?: unknown; receipt?: { id: string } };
  const record = readBody<{ result: Result }>(sql, "commands", id);
  if (!record?.result.receipt && !record?.result.discardedInputs) return;
  const { receipt, ...rest } = record.result;
  const result = receipt
    ? { ...rest, receiptId: receipt.id }
    : { receiptId: rest.id, state: rest.state };
  writeBody(sql, "commands", id, { ...record, result });
}

function readTurn(sql: Sql, id: string): { number: number; inputId: string } | undefined {
  return readBody<{ turn: { number: number; inputId: string } }>(sql, "turns", id)?.turn;
}

function numberTurn(sql: Sql, id: string): void {
  sql.all("UPDATE turns SET number = ? WHERE id = ?", readTurn(sql, id)?.number ?? null, id);
}

interface EffectRecord {
  effect: { turnId: string; tool: string; input: unknown; status: string };
  messageId: string;
  toolCallId: string;
}

/** In format 1 only its own turn used an effect, and its change of state was not recorded. */
function upgradeEffect(sql: Sql, id: string): void {
  const old = readBody<EffectRecord>(sql, "effects", id) as EffectRecord;
  const { turnId, tool, input, status: oldStatus } = old.effect;
  // Format 1 called most errors a failure. Only a person or a late result cleared `messageId`.
  const status = oldStatus === "failed" && old.messageId !== "" ? "unknown" : oldStatus;
  const inputId = readTurn(sql, turnId)?.inputId ?? "";
  // A remote runner outlives the migration, and may still report the call that it is running.
  const head = status === "running" ? readBody<Saved>(sql, "meta", "head")?.head : undefined;
  const runs = head?.lease
    ? [{ epoch: head.epoch, toolCallId: old.toolCallId, runner: fingerprint(head.lease.token) }]
    : [];
  writeBody(sql, "effects", id, {
    ...old,
    effect: { ...old.effect, status },
    uses: [{ turnId, inputId }],
    runs,
    stateChange: status === "done" ? { patch: [], touched: "" } : undefined,
  });
  const signature = callSignature(tool, input);
  sql.all("UPDATE effects SET status = ?, signature = ? WHERE id = ?", status, signature, id);
  sql.all("INSERT INTO effect_uses VALUES (?, ?, ?, 1)", turnId, id, inputId);
}

interface Part {
  type: string;
  toolName?: string;
  state?: string;
  input?: unknown;
  effectId?: string;
}

interface Entry {
  parent: number;
  offset?: number;
  turnId?: string | null;
  message?: { id: string; role: string; turnId: string | null; parts: Part[] };
}

function moveEntry(sql: Sql, position: number): void {
  type Row = { body: string; bytes: number; remembered: number; forgottenBy: string | null };
  const query = `DELETE FROM entries_1 WHERE position = ?
    RETURNING body, bytes, remembered, forgotten_by AS forgottenBy`;
  const row = sql.all<Row>(query, position)[0] as Row;
  const owner = `entries:${position}`;
  const { offset: _, ...entry } = parseBody<Entry>(sql, owner, row.body);
  const { message } = entry;
  if (message?.role === "assistant") nameEffects(sql, message.turnId ?? "", message.parts);
  sql.all(
    "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?)",
    position,
    entry.parent,
    message?.id ?? null,
    message?.role ?? null,
    (message ?? entry).turnId ?? null,
    row.bytes,
    row.remembered,
    row.forgottenBy,
    Number(message?.role === "system"),
    storeBody(sql, owner, JSON.stringify(entry)),
  );
}

/** Gives each tool part its `effectId`. A call that got a result has used its effect up. */
function nameEffects(sql: Sql, turnId: string, parts: Part[]): void {
  const effects = sql.all<{ id: string; signature: string }>(
    `SELECT id, signature FROM effect_uses CROSS JOIN effects ON id = effect_id
     WHERE effect_uses.turn_id = ? ORDER BY +number`,
    turnId,
  );
  const unused = Map.groupBy(effects, ({ signature }) => signature);
  for (const part of parts) {
    if (part.state !== "output-available" && part.state !== "output-error") continue;
    const same = unused.get(callSignature(part.toolName ?? part.type.slice(5), part.input));
    part.effectId = (part.state === "output-available" ? same?.shift() : same?.[0])?.id;
  }
}
