import { authorize, type Caller } from "../core/access.ts";
import type { Change } from "../core/change.ts";
import type { Entry } from "../core/entries.ts";
import type { Head } from "../core/head.ts";
import { EXPORT_HEADER } from "../core/import/export-schema.ts";
import { FIXED_LIMITS } from "../core/limits.ts";
import { inputOf } from "../core/receipts.ts";
import type { EffectRecord, SnapshotRecord, TurnRecord } from "../core/records.ts";
import { effectRecord, withStatus } from "../core/rules/effects.ts";
import { currentState } from "../core/rules/memory.ts";
import { endAttempt, turnRecord } from "../core/rules/turns.ts";
import type { Input, Message } from "../core/types.ts";
import type { Host } from "./host.ts";
import { Rows } from "./rows.ts";
import type { Table } from "./schema.ts";
import type { Sql, SqlValue } from "./sql.ts";

const PIECE_CHARS = FIXED_LIMITS.pageBytes / 16;

/**
 * The session at the instant that an export starts. Most records never change, and are read later.
 * This holds the rest, and the bounds past which a record is too new.
 */
interface Cut {
  head: Head;
  state: unknown;
  queue: Input[];
  /** The last position, and the last effect, that are read from storage. */
  position: number;
  effectNumber: number;
  /** What the open turn would leave if it were stopped now. */
  open: { entries: Entry[]; turn?: TurnRecord; effects: EffectRecord[] };
  forgotten: Map<number, Message["forgottenBy"] | null>;
  unknownEffects: Set<string>;
}

/** Returns a function that gives the export's JSON piece by piece, and then null. */
export function startExport<Env, State>(
  host: Host<Env, State>,
  caller: Caller,
): () => Uint8Array | null {
  const { path, platform } = host;
  host.checkRunner();
  authorize(path.session, caller, "export");
  const cut = path.commit((change) => cutOf(change, platform.sql));
  const texts = textsOf(cut, platform.sql);
  return () => {
    authorize(path.session, caller, "export");
    let piece = "";
    while (piece.length < PIECE_CHARS) {
      const { done, value } = texts.next();
      if (done) break;
      piece += value;
    }
    return piece ? new TextEncoder().encode(piece) : null;
  };
}

/** A dry run, so that a draft is closed by the same rule as a stop, and the turn goes on. */
function cutOf(change: Change, sql: Sql): Cut {
  const { head, records } = change;
  const { turn } = head;
  const position = head.counts.positions;
  change.dryRun = true;
  if (turn && turn.phase !== "crashed") endAttempt(change, "stopped");
  const added = Array.from({ length: head.counts.positions - position }, (_, index) =>
    records.entries.get(position + index + 1),
  );
  const effects = records.effects.ofTurn(turn?.id ?? "");
  const forgotten = sql.all<{ position: number; cause: Message["forgottenBy"] | null }>(
    "SELECT position, forgotten_by AS cause FROM entries WHERE NOT remembered",
  );
  const unknown = sql.all<{ id: string }>("SELECT id FROM effects WHERE status = 'unknown'");
  // The open turn's effects may yet be deleted, and their numbers used again.
  const [lastEffect] = sql.all<{ number: number }>(
    "SELECT number FROM effects WHERE turn_id != ? ORDER BY number DESC LIMIT 1",
    turn?.id ?? "",
  );
  return {
    head,
    state: currentState(change),
    queue: head.queue.map(({ inputId }) => inputOf(change, inputId)),
    position,
    effectNumber: lastEffect?.number ?? 0,
    open: {
      entries: added,
      turn: turn ? turnRecord(change, turn.id) : undefined,
      effects: effects.map(({ id }) => effectRecord(change, id)),
    },
    forgotten: new Map(forgotten.map(({ position, cause }) => [position, cause])),
    unknownEffects: new Set(unknown.map(({ id }) => id)),
  };
}

/** Who asked for each turn, with their claims and `metadata`, is left out. So are all tokens. */
function* textsOf(cut: Cut, sql: Sql): Generator<string, void> {
  const { head, state, queue } = cut;
  const { id, title, memory, effectsUntold, untoldResults } = head;
  const baseSnapshotId = head.base.snapshotId;
  const top = {
    ...EXPORT_HEADER,
    id,
    title,
    state,
    memory,
    baseSnapshotId,
    effectsUntold,
    untoldResults,
    queue,
  };
  const kept = new Set([memory.stateId]);
  const lists = {
    messages: messagesOf(cut, sql),
    notes: notesOf(cut, sql),
    turns: turnsOf(cut, sql),
    states: statesOf(cut, sql, kept),
    snapshots: snapshotsOf(cut, sql, kept),
    effects: effectsOf(cut, sql),
  };
  yield JSON.stringify(top).slice(0, -1);
  for (const [name, items] of Object.entries(lists)) {
    let separator = "";
    yield `,\n"${name}":[`;
    for (const item of items) {
      yield `${separator}\n${JSON.stringify(item)}`;
      separator = ",";
    }
    yield "]";
  }
  yield "}\n";
}

function* messagesOf({ position, open, forgotten }: Cut, sql: Sql): Generator<object> {
  const settled = scan<Entry>(sql, "entries", "position", position, "role IS NOT NULL");
  for (const entries of [settled, open.entries]) {
    for (const { message, parent, during } of entries) {
      if (!message) continue;
      const forgottenBy = forgotten.get(message.position) ?? undefined;
      const remembered = !forgotten.has(message.position);
      yield { ...message, remembered, forgottenBy, parent, during };
    }
  }
}

function* notesOf({ position, open }: Cut, sql: Sql): Generator<object> {
  const settled = scan<Entry>(sql, "entries", "position", position, "role IS NULL");
  for (const entries of [settled, open.entries]) {
    for (const { offset: _, ...entry } of entries) if (entry.note) yield entry;
  }
}

/** Turns are stored by id, so their order is read first. */
function* turnsOf({ head, open }: Cut, sql: Sql): Generator<object> {
  const rows = new Rows<TurnRecord>(sql, "turns", "id");
  const order = sql
    .all<{ id: string }>("SELECT id FROM turns")
    .map(({ id }) => ({ id, number: rows.get(id)?.turn.number ?? Infinity }))
    .filter(({ number }) => number <= head.counts.turns)
    .sort((a, b) => a.number - b.number);
  for (const { id } of order) {
    const record = id === open.turn?.turn.id ? open.turn : rows.get(id);
    yield { ...record?.turn, before: record?.before };
  }
}

/** A state may be pruned before it is reached. `kept` gathers those that were not. */
function* statesOf({ head }: Cut, sql: Sql, kept: Set<number>): Generator<object> {
  const rows = new Rows<unknown>(sql, "states", "id");
  const query = "SELECT id FROM states WHERE id <= ? ORDER BY id";
  for (const { id } of sql.all<{ id: number }>(query, head.counts.states)) {
    const state = kept.has(id) ? undefined : rows.get(id);
    if (state === undefined) continue;
    kept.add(id);
    yield { id, state };
  }
}

function* snapshotsOf({ head }: Cut, sql: Sql, kept: Set<number>): Generator<object> {
  const records = scan<SnapshotRecord>(sql, "snapshots", "number", head.counts.snapshots);
  for (const { snapshot, memory } of records) {
    yield { ...snapshot, status: kept.has(memory.stateId) ? "ready" : "pruned", memory };
  }
}

function* effectsOf({ effectNumber, open, unknownEffects }: Cut, sql: Sql): Generator<object> {
  const flat = ({ effect, runs: _, ...call }: EffectRecord): object => ({ ...effect, ...call });
  const openIds = new Set(open.effects.map(({ effect }) => effect.id));
  for (const record of scan<EffectRecord>(sql, "effects", "number", effectNumber, "TRUE", "id")) {
    if (openIds.has(record.effect.id)) continue;
    yield flat(unknownEffects.has(record.effect.id) ? withStatus(record, "unknown") : record);
  }
  yield* open.effects.map(flat);
}

/** A table's bodies in order, up to `last`. One is held at a time, and no cursor stays open. */
function* scan<Body>(
  sql: Sql,
  table: Table,
  column: string,
  last: number,
  where = "TRUE",
  key = column,
): Generator<Body> {
  const rows = new Rows<Body>(sql, table, key);
  const query = `SELECT ${column} AS at, ${key} AS key, body FROM ${table}
    WHERE ${column} > ? AND ${column} <= ? AND ${where} ORDER BY ${column} LIMIT 1`;
  for (let after = 0; ; ) {
    const [row] = sql.all<{ at: number; key: SqlValue; body: string }>(query, after, last);
    if (!row) return;
    after = row.at;
    yield rows.parse(row.key, row.body);
  }
}
