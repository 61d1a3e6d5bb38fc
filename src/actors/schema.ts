import type { Sql } from "./sql.ts";

/** The stored format that this release writes. `migrate.ts` brings older ones to it. */
export const FORMAT = 2;

// Every row and index entry written is billed, so each index here is one that L6 needs.
// A `body` is JSON, and its overflow lives in `pieces`.
const KEPT_TABLES = {
  meta: "(key TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID",
  outbox: "(key TEXT PRIMARY KEY, due_at INTEGER NOT NULL, body TEXT NOT NULL) WITHOUT ROWID",
};

const HISTORY_TABLES = {
  pieces: `(owner TEXT NOT NULL, number INTEGER NOT NULL, text TEXT NOT NULL,
    PRIMARY KEY (owner, number))`,
  log: "(slot INTEGER PRIMARY KEY, seq INTEGER NOT NULL, chars INTEGER NOT NULL, body TEXT NOT NULL)",
  entries: `(position INTEGER PRIMARY KEY, parent INTEGER NOT NULL, weight INTEGER NOT NULL,
    message_id TEXT UNIQUE, role TEXT, turn_id TEXT, bytes INTEGER NOT NULL,
    remembered INTEGER NOT NULL, forgotten_by TEXT, body TEXT NOT NULL)`,
  turns: "(id TEXT PRIMARY KEY, after_id TEXT NOT NULL, body TEXT NOT NULL) WITHOUT ROWID",
  snapshots: `(number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, after_id TEXT NOT NULL,
    state_id INTEGER NOT NULL, named INTEGER NOT NULL, body TEXT NOT NULL)`,
  states: "(id INTEGER PRIMARY KEY, bytes INTEGER NOT NULL, body TEXT NOT NULL)",
  inputs: "(id TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID",
  effects: `(number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, turn_id TEXT NOT NULL,
    status TEXT NOT NULL, remembered INTEGER NOT NULL, bytes INTEGER NOT NULL, body TEXT NOT NULL,
    signature TEXT, settled_by TEXT)`,
  effect_uses: `(turn_id TEXT NOT NULL, effect_id TEXT NOT NULL, input_id TEXT NOT NULL,
    knows INTEGER NOT NULL, PRIMARY KEY (turn_id, effect_id)) WITHOUT ROWID`,
  receipts: "(id TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID",
  commands: "(id TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID",
};

const INDEXES = {
  outbox_due: "outbox (due_at)",
  turns_after: "turns (after_id)",
  snapshots_after: "snapshots (after_id)",
  snapshots_state: "snapshots (state_id, named)",
  effect_uses_input: "effect_uses (input_id)",
  effects_unknown: "effects (signature) WHERE status = 'unknown'",
  effects_forgotten: "effects (number) WHERE NOT remembered AND status != 'failed'",
};

export type Table = keyof typeof KEPT_TABLES | keyof typeof HISTORY_TABLES;

/** Leaves every table there and the history empty. Dropping is not billed by the row. */
export function resetTables(sql: Sql): void {
  for (const name of Object.keys(HISTORY_TABLES)) sql.all(`DROP TABLE IF EXISTS ${name}`);
  createTables(sql);
  sql.all("DELETE FROM meta WHERE key != 'head'");
  writeFormat(sql);
}

/** Makes the tables and indexes that are missing. */
export function createTables(sql: Sql): void {
  for (const [name, columns] of Object.entries({ ...KEPT_TABLES, ...HISTORY_TABLES })) {
    sql.all(`CREATE TABLE IF NOT EXISTS ${name} ${columns}`);
  }
  for (const [name, on] of Object.entries(INDEXES))
    sql.all(`CREATE INDEX IF NOT EXISTS ${name} ON ${on}`);
}

export function writeFormat(sql: Sql): void {
  sql.all("INSERT OR REPLACE INTO meta (key, body) VALUES ('format', ?)", `${FORMAT}`);
}
