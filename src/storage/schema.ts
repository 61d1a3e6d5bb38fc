import { RECORD_KINDS } from "../core/archive/record-kinds.ts";
import type { RecordStores } from "../core/session/records.ts";
import type { Sql } from "./sql.ts";

/** The stored format that this release writes. `migrate.ts` brings older ones to it. */
export const FORMAT = 3;

interface Schema {
  tables: Record<string, string>;
  indexes?: Record<string, string>;
}

/** The values of the column `snapshots.named`, which says how pruning treats a snapshot. */
export const KEPT = { normally: 0, always: 1, longest: 2 };

const KEYED = "(id TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID";

// Every row and index entry written is billed, so each index here is needed to keep a read's cost from
// growing with the session (L6). A `body` is JSON, and its overflow lives in `pieces`.
const SCHEMAS = {
  entries: {
    tables: {
      entries: `(position INTEGER PRIMARY KEY, parent INTEGER NOT NULL,
        message_id TEXT UNIQUE, role TEXT, turn_id TEXT, bytes INTEGER NOT NULL,
        remembered INTEGER NOT NULL, forgotten_by TEXT, size TEXT,
        addressed INTEGER NOT NULL DEFAULT 0, body TEXT NOT NULL,
        version_group TEXT)`,
    },
    indexes: { entries_versions: "entries (version_group) WHERE version_group IS NOT NULL" },
  },
  contexts: {
    tables: { contexts: "(id INTEGER PRIMARY KEY, at INTEGER NOT NULL, body TEXT NOT NULL)" },
    indexes: { contexts_at: "contexts (at)" },
  },
  instructions: { tables: { instructions: KEYED } },
  turns: {
    tables: {
      turns: `(id TEXT PRIMARY KEY, after_id TEXT NOT NULL, body TEXT NOT NULL, number INTEGER)
        WITHOUT ROWID`,
    },
    indexes: { turns_after: "turns (after_id, number)" },
  },
  states: {
    tables: {
      states: `(id INTEGER PRIMARY KEY, bytes INTEGER NOT NULL, body TEXT NOT NULL, copy INTEGER,
        step INTEGER)`,
      state_steps: `(step INTEGER PRIMARY KEY, copy INTEGER NOT NULL, spent INTEGER NOT NULL,
        body TEXT NOT NULL)`,
    },
    indexes: { states_copy: "states (copy) WHERE copy IS NOT NULL" },
  },
  snapshots: {
    tables: {
      snapshots: `(number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, after_id TEXT NOT NULL,
        state_id INTEGER NOT NULL, named INTEGER NOT NULL, body TEXT NOT NULL)`,
    },
    indexes: {
      snapshots_after: "snapshots (after_id)",
      snapshots_state: "snapshots (state_id, named)",
    },
  },
  effects: {
    tables: {
      effects: `(number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, turn_id TEXT NOT NULL,
        status TEXT NOT NULL, remembered INTEGER NOT NULL, bytes INTEGER NOT NULL,
        body TEXT NOT NULL, signature TEXT, settled_by TEXT, raw_signature TEXT)`,
      effect_uses: `(turn_id TEXT NOT NULL, effect_id TEXT NOT NULL, input_id TEXT NOT NULL,
        knows INTEGER NOT NULL, signature TEXT, raw_signature TEXT, PRIMARY KEY (turn_id, effect_id)) WITHOUT ROWID`,
    },
    indexes: {
      effect_uses_call: "effect_uses (input_id, signature)",
      effect_uses_raw: "effect_uses (input_id, raw_signature) WHERE raw_signature IS NOT NULL",
      effects_unknown: "effects (signature) WHERE status = 'unknown'",
      effects_forgotten: "effects (number) WHERE NOT remembered AND status != 'failed'",
    },
  },
  inputs: { tables: { inputs: KEYED } },
  receipts: { tables: { receipts: KEYED } },
  commands: { tables: { commands: KEYED } },
  waits: {
    tables: {
      waits: `(number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,
        status TEXT NOT NULL, message_id TEXT NOT NULL, body TEXT NOT NULL)`,
    },
    indexes: { waits_open: "waits (status) WHERE status IN ('blocking', 'background')" },
  },
  schedules: { tables: { schedules: KEYED } },
  feedback: {
    tables: {
      feedback: `(message_id TEXT NOT NULL, user_id TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (message_id, user_id)) WITHOUT ROWID`,
    },
  },
  workspace: {
    tables: {
      workspace_changes: `(id INTEGER PRIMARY KEY, parent INTEGER NOT NULL, previous INTEGER NOT NULL,
        path TEXT, version TEXT, author TEXT, turn_id TEXT, at INTEGER NOT NULL,
        pruned INTEGER NOT NULL, command_id TEXT)`,
      workspace_paths: "(path TEXT PRIMARY KEY, change_id INTEGER NOT NULL) WITHOUT ROWID",
    },
    indexes: { workspace_turn: "workspace_changes (turn_id) WHERE turn_id IS NOT NULL" },
  },
  files: {
    tables: {
      files: `(id TEXT PRIMARY KEY, first_id TEXT NOT NULL, media_type TEXT NOT NULL)
        WITHOUT ROWID`,
      file_pieces: `(first_id TEXT NOT NULL, number INTEGER NOT NULL, bytes BLOB NOT NULL,
        PRIMARY KEY (first_id, number))`,
      file_holders: `(file_id TEXT NOT NULL, holder TEXT NOT NULL, until INTEGER,
        PRIMARY KEY (file_id, holder)) WITHOUT ROWID`,
    },
    indexes: { file_holders_holder: "file_holders (holder)" },
  },
  jobs: {
    tables: {
      jobs: "(key TEXT PRIMARY KEY, due_at INTEGER NOT NULL, body TEXT NOT NULL) WITHOUT ROWID",
    },
    indexes: { jobs_due: "jobs (due_at)" },
  },
} satisfies Record<keyof RecordStores, Schema>;

/** What the log and large values need. A delete drops these. */
const SHARED = {
  tables: {
    pieces: `(owner TEXT NOT NULL, number INTEGER NOT NULL, text TEXT NOT NULL,
      PRIMARY KEY (owner, number))`,
    log: "(slot INTEGER PRIMARY KEY, seq INTEGER NOT NULL, chars INTEGER NOT NULL, body TEXT NOT NULL)",
  },
};

const META = { tables: { meta: "(key TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID" } };

/** Leaves every table there and the history empty. Dropping is not billed by the row. */
export function resetTables(sql: Sql): void {
  const dropped = Object.entries(SCHEMAS).flatMap(([kind, schema]) =>
    RECORD_KINDS[kind as keyof RecordStores].onDelete === "dropped" ? schema : [],
  );
  for (const { tables } of [SHARED, ...dropped]) {
    for (const name of Object.keys(tables)) sql.all(`DROP TABLE IF EXISTS ${name}`);
  }
  createTables(sql);
  sql.all("DELETE FROM meta WHERE key != 'head'");
  writeFormat(sql, FORMAT);
}

/** Even an empty table is billed, so a deleted session keeps only those that it still uses (D2). */
export function dropTables(sql: Sql): void {
  resetTables(sql);
  const { jobs: _jobs, commands: _commands, ...history } = SCHEMAS;
  for (const { tables } of [SHARED, ...Object.values(history)]) {
    for (const name of Object.keys(tables)) sql.all(`DROP TABLE ${name}`);
  }
  sql.all("DROP INDEX jobs_due");
}

/** Makes the tables and indexes that are missing. */
function createTables(sql: Sql): void {
  for (const { tables, indexes = {} } of [META, SHARED, ...Object.values(SCHEMAS)] as Schema[]) {
    for (const [name, columns] of Object.entries(tables)) {
      sql.all(`CREATE TABLE IF NOT EXISTS ${name} ${columns}`);
    }
    for (const [name, on] of Object.entries(indexes)) {
      sql.all(`CREATE INDEX IF NOT EXISTS ${name} ON ${on}`);
    }
  }
}

export function writeFormat(sql: Sql, format: number): void {
  sql.all("INSERT OR REPLACE INTO meta (key, body) VALUES ('format', ?)", `${format}`);
}

/** Undefined if there is no storage. */
export function formatOf(sql: Sql): number | undefined {
  if (sql.all("SELECT 1 FROM sqlite_master WHERE name = 'meta'").length === 0) return undefined;
  return Number(sql.all<{ body: string }>("SELECT body FROM meta WHERE key = 'format'")[0]?.body);
}
