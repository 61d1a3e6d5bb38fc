import { PER_MESSAGE } from "../core/fold/reduce.ts";
import type { Job } from "../core/session/jobs.ts";
import type {
  CommandRecord,
  QueuedInput,
  ReceiptRecord,
  Records,
  ScheduleRecord,
  SnapshotRecord,
  TurnRecord,
} from "../core/session/records.ts";
import { contextStore, instructionStore } from "./contexts.ts";
import { effectStore } from "./effects.ts";
import { entryStore } from "./entries.ts";
import { feedbackStore } from "./feedback.ts";
import { fileStore } from "./files.ts";
import { Rows } from "./rows.ts";
import { dropTables, KEPT, resetTables } from "./schema.ts";
import { LIST, type Sql, type SqlValue } from "./sql.ts";
import { stateStore } from "./states.ts";
import { waitStore } from "./waits.ts";
import { workspaceStore } from "./workspace.ts";

const json = JSON.stringify;

/** A session's records, in SQLite. */
export function sqlRecords(sql: Sql): Records {
  const inputs = new Rows<QueuedInput>(sql, "inputs", "id");
  const receipts = new Rows<ReceiptRecord>(sql, "receipts", "id");
  const commands = new Rows<CommandRecord>(sql, "commands", "id");
  const schedules = new Rows<ScheduleRecord>(sql, "schedules", "id");
  return {
    feedback: feedbackStore(sql),
    files: fileStore(sql),
    workspace: workspaceStore(sql),
    waits: waitStore(sql),
    schedules: {
      get: (id) => schedules.get(id),
      put: (record) => schedules.put(record.schedule.id, json(record)),
      delete: (id) => schedules.delete(id),
      all: () => schedules.where("TRUE"),
    },
    entries: entryStore(sql),
    contexts: contextStore(sql),
    instructions: instructionStore(sql),
    turns: turnStore(sql),
    snapshots: snapshotStore(sql),
    states: stateStore(sql),
    effects: effectStore(sql),
    jobs: jobStore(sql),
    inputs: {
      get: (id) => inputs.get(id),
      put: (record) => inputs.put(record.input.id, json(record)),
      delete: (id) => inputs.delete(id),
    },
    receipts: {
      get: (id) => receipts.get(id),
      put: (record) => receipts.put(record.id, json(record)),
    },
    commands: {
      get: (id) => commands.get(id),
      add: (id, record) => commands.insert(id, json(record)),
      delete: (id) => commands.delete(id),
    },
    clear: () => resetTables(sql),
    drop: () => dropTables(sql),
  };
}

/** Selects the keys of the newest rows after each message of a list. `newestPerMessage` agrees (F5). */
function newestAfter(table: string, key: string): string {
  return `SELECT own.${key} FROM json_each(?) AS message CROSS JOIN ${table} AS own
    ON own.${key} IN (SELECT ${key} FROM ${table} WHERE after_id = message.value
      ORDER BY number DESC LIMIT ${PER_MESSAGE})`;
}

function turnStore(sql: Sql): Records["turns"] {
  const rows = new Rows<TurnRecord>(sql, "turns", "id");
  return {
    get: (id) => rows.get(id),
    put(record) {
      const { id, afterMessageId, number } = record.turn;
      // Setting an indexed column is billed as a row, even if its value stays.
      const query = "SELECT 1 FROM turns WHERE id = ? AND after_id = ? AND number = ?";
      if (sql.all(query, id, afterMessageId, number).length > 0) rows.rewrite(id, json(record));
      else rows.put(id, json(record), { after_id: afterMessageId, number });
    },
    addAll: (records) =>
      rows.addAll(
        records.map((record) => {
          const { id, afterMessageId, number } = record.turn;
          return { key: id, json: json(record), columns: { after_id: afterMessageId, number } };
        }),
      ),
    ids: () => sql.all<{ id: string }>("SELECT id FROM turns ORDER BY number").map(({ id }) => id),
    idsOfInput: (inputId) =>
      sql
        .all<{ id: string; body: string }>(
          "SELECT id, body FROM turns WHERE body = '+' OR instr(body, ?)",
          inputId,
        )
        .flatMap(({ id, body }) => (rows.parse(id, body).turn.inputId === inputId ? id : [])),
    of: (messages) =>
      rows
        .where(
          `id IN ${LIST} OR id IN (${newestAfter("turns", "id")})`,
          json(messages.flatMap(({ turnId }) => turnId ?? [])),
          json(messages.map(({ id }) => id)),
        )
        .map(({ turn }) => turn)
        .sort((a, b) => a.number - b.number),
  };
}

const WORKSPACE = "snapshots.body ->> '$.memory.workspace'";

/** A snapshot is pruned when its state or its workspace is, so pruning rewrites no snapshot. */
function snapshotStore(sql: Sql): Records["snapshots"] {
  const rows = new Rows<SnapshotRecord>(sql, "snapshots", "number");
  const select = (where: string, ...values: SqlValue[]): SnapshotRecord[] =>
    sql
      .all<{ number: number; body: string; ready: number }>(
        `SELECT number, body, EXISTS (SELECT 1 FROM states WHERE states.id = state_id) AND NOT
          coalesce((SELECT pruned FROM workspace_changes WHERE workspace_changes.id = ${WORKSPACE}), 0) AS ready
         FROM snapshots WHERE ${where}`,
        ...values,
      )
      .map(({ number, body, ready }) => {
        const record = rows.parse(number, body);
        return { ...record, snapshot: { ...record.snapshot, status: ready ? "ready" : "pruned" } };
      });
  return {
    get: (id) => select("id = ?", id)[0],
    add(record) {
      const { snapshot, memory, isBranchEnd } = record;
      const unnamed = isBranchEnd ? KEPT.longest : KEPT.normally;
      rows.put(snapshot.number, json(record), {
        id: snapshot.id,
        // No message has this id, so no page lists the snapshot.
        after_id: snapshot.undo ? "(undo)" : (snapshot.afterMessageId ?? ""),
        state_id: memory.stateId,
        named: snapshot.name === null ? unnamed : KEPT.always,
      });
    },
    newestAt(positions) {
      for (let end = Number.MAX_SAFE_INTEGER, limit = 4; ; limit = Math.min(limit * 2, 512)) {
        const page = select("number < ? ORDER BY number DESC LIMIT +?", end, limit);
        const found = page.find(({ memory }) => positions.has(memory.position));
        if (found || page.length < limit) return found;
        end = page.at(-1)?.snapshot.number ?? 0;
      }
    },
    after: (ids) =>
      select(`number IN (${newestAfter("snapshots", "number")})`, json(ids.map((id) => id ?? "")))
        .map(({ snapshot }) => snapshot)
        .sort((a, b) => a.number - b.number),
    before: (number, limit) =>
      select("number < ? ORDER BY number DESC LIMIT +?", number, limit).map(
        ({ snapshot }) => snapshot,
      ),
    next: (number) => select("number > ? ORDER BY number LIMIT 1", number)[0],
    workspaces: () =>
      sql
        .all<{ id: string; workspace: number; named: number }>(
          `SELECT id, ${WORKSPACE} AS workspace, named FROM snapshots WHERE workspace > 0`,
        )
        .map(({ named, ...rest }) => ({
          ...rest,
          isNamed: named === KEPT.always,
          isBranchEnd: named === KEPT.longest,
        })),
    idsWithState: (stateId) =>
      sql
        .all<{ id: string }>("SELECT id FROM snapshots WHERE state_id = ?", stateId)
        .map(({ id }) => id),
  };
}

/** A job outlives the history, `pieces` included, so it is kept whole in its row. */
function jobStore(sql: Sql): Records["jobs"] {
  const rows = new Rows<Job>(sql, "jobs", "key");
  return {
    get: (key) => rows.get(key),
    put(job) {
      sql.all("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?)", job.key, job.dueAt, json(job));
    },
    delete(key) {
      sql.all("DELETE FROM jobs WHERE key = ?", key);
    },
    keysExcept: (kinds) =>
      rows.where(`body ->> 'kind' NOT IN ${LIST}`, json(kinds)).map(({ key }) => key),
    due: (now, limit) => rows.where("due_at <= ? ORDER BY due_at LIMIT +?", now, limit),
    nextDueAt: () =>
      sql.all<{ at: number | null }>("SELECT min(due_at) AS at FROM jobs")[0]?.at ?? null,
    childrenMayActUntil: () =>
      sql.all<{ at: number | null }>(
        "SELECT max(body ->> 'mayActUntil') AS at FROM jobs WHERE key GLOB 'child:*'",
      )[0]?.at ?? 0,
  };
}
