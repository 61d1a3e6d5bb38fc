import type { Sql } from "../sql.ts";
import { type MigrationStep, readBody, storeBody, writeBody } from "./step.ts";

/** Format 2 to format 3. */
export const FROM_2: MigrationStep = {
  begin(sql) {
    for (const statement of SCHEMA_CHANGES) sql.all(statement);
    const saved = readBody<Saved>(sql, "meta", "head");
    for (const { id } of saved?.head.parked ?? [])
      moveApproval(sql, readBody(sql, "approvals", id) as Approval);
    sql.all("DROP TABLE approvals");
    sql.all("DELETE FROM pieces WHERE owner LIKE 'approvals:%'");
    if (!saved) return;
    writeBody(sql, "meta", "head", { ...saved, head: upgradeHead(saved.head) });
    // The live rules find the draft's blocking waits, and the versions of messages. See `../backfill.ts`.
    if (saved.head.life === "live")
      sql.all(`INSERT OR IGNORE INTO meta VALUES ('backfill', '{"pass":3}')`);
  },
  passes: [
    {
      table: "turns",
      key: "id",
      where: `(body = '+' OR instr(body, '"decided"'))`,
      visit: moveDecision,
    },
    { table: "effects", key: "id", visit: upgradeEffect },
    {
      table: "entries",
      key: "position",
      where: "role = 'user' AND NOT addressed",
      visit: findTitle,
    },
    {
      table: "entries",
      key: "position",
      where: `role = 'user' AND (body = '+' OR instr(body, '"editOf"'))`,
      visit: markReplaced,
    },
  ],
  end(sql) {
    if (readBody<Saved>(sql, "meta", "head")?.head.life !== "deleted") return;
    for (const table of DROPPED_ON_DELETE) sql.all(`DROP TABLE ${table}`);
    sql.all("DROP INDEX jobs_due");
  },
};

const DROPPED_ON_DELETE =
  `pieces log entries contexts instructions turns states state_steps snapshots
  effects effect_uses inputs receipts waits schedules feedback files file_pieces file_holders
  workspace_changes workspace_paths`.split(/\s+/);

const SCHEMA_CHANGES = [
  `CREATE TABLE waits (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,
    status TEXT NOT NULL, message_id TEXT NOT NULL, body TEXT NOT NULL)`,
  "ALTER TABLE effect_uses ADD COLUMN signature TEXT",
  "ALTER TABLE effect_uses ADD COLUMN raw_signature TEXT",
  `UPDATE effect_uses SET (signature, raw_signature) =
    (SELECT signature, raw_signature FROM effects WHERE id = effect_id)`,
  "DROP INDEX effect_uses_input",
  "CREATE INDEX effect_uses_call ON effect_uses (input_id, signature)",
  "CREATE INDEX effect_uses_raw ON effect_uses (input_id, raw_signature) WHERE raw_signature IS NOT NULL",
  "CREATE INDEX waits_open ON waits (status) WHERE status IN ('blocking', 'background')",
  `CREATE TABLE workspace_changes (id INTEGER PRIMARY KEY, parent INTEGER NOT NULL, previous INTEGER NOT NULL,
        path TEXT, version TEXT, author TEXT, turn_id TEXT, at INTEGER NOT NULL,
        pruned INTEGER NOT NULL, command_id TEXT)`,
  "CREATE TABLE workspace_paths (path TEXT PRIMARY KEY, change_id INTEGER NOT NULL) WITHOUT ROWID",
  "CREATE INDEX workspace_turn ON workspace_changes (turn_id) WHERE turn_id IS NOT NULL",
  "ALTER TABLE entries ADD COLUMN version_group TEXT",
  "CREATE INDEX entries_versions ON entries (version_group) WHERE version_group IS NOT NULL",
  "UPDATE file_holders SET holder = 'waits:' || substr(holder, 11) WHERE holder LIKE 'approvals:%'",
  `UPDATE jobs SET body = json_remove(json_set(body, '$.kind', 'wait-deadline', '$.waitId',
    body ->> 'approvalId'), '$.approvalId') WHERE body ->> 'kind' = 'approval-timeout'`,
];

interface Saved {
  head: Head;
}

interface Progress {
  id: string;
  retries: number;
  actedUnasked: boolean;
}

interface OpenTurn extends Progress {
  phase: "running" | "waiting";
  attempt: Record<string, unknown>;
}

interface Head {
  life: string;
  title: string | null;
  name?: string | null;
  counts: object;
  mayExpire: boolean;
  effectsUntold: boolean;
  doneLate?: unknown;
  parked: { id: string; decided: boolean }[];
  queue: object[];
  dueSchedules: string[];
  turn: OpenTurn | null;
  crash: { turn: Progress | null } | null;
}

function upgradeHead(head: Head): object {
  const {
    mayExpire: _,
    effectsUntold,
    doneLate,
    parked,
    queue,
    dueSchedules,
    turn,
    crash,
    ...rest
  } = head;
  return {
    ...rest,
    // Format 2 did not say whether a person gave the title. It counts as theirs until `findTitle` has looked.
    name: head.title,
    title: null,
    counts: { ...head.counts, effects: 0, fileChanges: 0 },
    needsEffectsNote: effectsUntold,
    lateCompletions: doneLate,
    inbox: [
      ...parked.flatMap(({ id, decided }) => (decided ? { kind: "wait", waitId: id } : [])),
      ...queue.map((item) => ({ kind: "input", ...item })),
      ...dueSchedules.map((scheduleId) => ({ kind: "schedule", scheduleId })),
    ],
    turn: turn && upgradeTurn(turn),
    crash: crash && { ...crash, turn: crash.turn && upgradeProgress(crash.turn) },
  };
}

function upgradeProgress({ id, retries, actedUnasked }: Progress): object {
  return { id, retries, hasUnannouncedCall: actedUnasked, isUnattended: false, steps: 0 };
}

/** A smaller prompt that was being tried is dropped. The next refusal starts the search again. */
function upgradeTurn(turn: OpenTurn): object {
  const { attempt: old, phase } = turn;
  const isSummarizing = phase === "running" && old.summaryUntil !== undefined;
  const { given, model, instructionsId, unread, clipTokens } = old;
  return {
    ...upgradeProgress(turn),
    phase: isSummarizing ? { name: "summarizing", until: old.summaryUntil } : { name: phase },
    activity: { kind: phase === "waiting" ? "wait" : "model", since: old.startedAt },
    attempt: {
      startedAt: old.startedAt,
      usage: old.usage,
      countedParts: old.countedParts ?? 0,
      fileBytes: old.fileBytes ?? 0,
      tools: old.tools,
      repeatedRequests: old.pendingAnswers ?? 0,
      prompt: {
        given,
        model,
        instructionsId,
        unread,
        limits: clipTokens ? { clipTokens } : undefined,
      },
    },
    run: {
      firstPart: old.partsBeforeRun ?? 0,
      runningCalls: old.runningCalls,
      hasUnreadAnswer: old.answered,
      firstBytes: 0,
      prompt: { version: "", memoryTokens: null },
      finishReason: old.finishReason,
      failure: old.failure,
    },
  };
}

interface Wait {
  id: string;
  kind: string;
  status: string;
  messageId: string;
  [field: string]: unknown;
}

function addWait(sql: Sql, wait: Wait): void {
  const { id, kind, status, messageId } = wait;
  if (sql.all("SELECT 1 FROM waits WHERE id = ?", id).length > 0) return;
  const body = storeBody(sql, `waits:${id}`, JSON.stringify(wait));
  sql.all("INSERT INTO waits VALUES (NULL, ?, ?, ?, ?, ?)", id, kind, status, messageId, body);
}

interface Approval {
  id: string;
  details: { messageId: string; parkedAt: number };
  part: { toolCallId: string };
  decision?: object;
  notePosition?: number;
}

function moveApproval(sql: Sql, { id, details, part, decision }: Approval): void {
  const { messageId, parkedAt } = details;
  const query = "SELECT turn_id AS turnId FROM entries WHERE message_id = ?";
  const turnId = sql.all<{ turnId: string }>(query, messageId)[0]?.turnId;
  if (turnId === undefined) return;
  const status = decision ? "answered" : "background";
  // Format 2 did not record whether the tool is announced, so a crash will ask a person again.
  const saved = { part, savedAt: parkedAt, isAnnounced: false };
  const { toolCallId } = part;
  addWait(sql, { id, kind: "approval", status, turnId, messageId, toolCallId, saved, decision });
}

/** A turn that a decision started held a copy of its approval. It now names a wait. */
function moveDecision(sql: Sql, id: string): void {
  const { decided, ...record } = readBody(sql, "turns", id) as { decided?: Approval };
  if (!decided) return;
  moveApproval(sql, decided);
  const startedBy = { waitId: decided.id, notePosition: decided.notePosition };
  writeBody(sql, "turns", id, { ...record, startedBy });
}

interface EffectRecord {
  effect: object;
  runs: { repeatable?: boolean }[];
  stateChange?: { patch: { op: string; path: string; value?: unknown }[]; touched: string };
}

/** A change of state was a JSON Patch on `{ state }`, and only an effect's runs said that it is repeatable. */
function upgradeEffect(sql: Sql, id: string): void {
  const record = readBody(sql, "effects", id) as EffectRecord;
  const repeatable = record.runs.at(-1)?.repeatable || undefined;
  if (!record.stateChange && !repeatable) return;
  const edits = record.stateChange?.patch.map(({ op, path: pointer, value }) => {
    const keys = pointer.split("/").slice(2);
    const path = keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    return op === "remove" ? { op, path } : { op: "set", path, value };
  });
  const stateChange = edits && { edits, touched: record.stateChange?.touched };
  writeBody(sql, "effects", id, {
    ...record,
    effect: { ...record.effect, repeatable },
    stateChange,
  });
}

interface Entry {
  message: { editOf?: string; parts: { type: string; text?: string }[] };
}

function findTitle(sql: Sql, position: number): unknown {
  const saved = readBody<Saved>(sql, "meta", "head");
  if (!saved?.head.name) return "done";
  const { head } = saved;
  const { parts } = (readBody(sql, "entries", position) as Entry).message;
  const text = parts.map((part) => (part.type === "text" ? part.text?.trim() : "")).find(Boolean);
  const line = (text ?? "").slice(0, 320).replace(/\s+/g, " ");
  const title = [...line].slice(0, 80).join("").trim().toWellFormed();
  if (title === head.name) Object.assign(head, { title, name: null });
  else if (title && head.title === null && isRemembered(sql, position)) head.title = title;
  else return undefined;
  return writeBody(sql, "meta", "head", saved);
}

function isRemembered(sql: Sql, position: number): boolean {
  return sql.all("SELECT 1 FROM entries WHERE position = ? AND remembered", position).length > 0;
}

/** In format 2, a revert to an edit's branch and back took the mark off the turn that it replaced. */
function markReplaced(sql: Sql, position: number): void {
  const { editOf } = (readBody(sql, "entries", position) as Entry).message;
  if (editOf === undefined) return;
  sql.all(
    `UPDATE entries SET forgotten_by = 'edit' WHERE position < ?2 AND forgotten_by IS NOT 'edit'
     AND position >= (SELECT position FROM entries WHERE message_id = ?1)
     AND turn_id = (SELECT turn_id FROM entries WHERE message_id = ?1)`,
    editOf,
    position,
  );
}
