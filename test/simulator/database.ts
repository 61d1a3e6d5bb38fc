import { DatabaseSync, type StatementSync } from "node:sqlite";
import { DirectoryTable } from "../../src/storage/directory-table.ts";
import { resetTables } from "../../src/storage/schema.ts";
import type { Sql, SqlValue } from "../../src/storage/sql.ts";

interface Prepared {
  run(values: SqlValue[]): unknown[];
  /** The table that it changes. */
  writes: string | undefined;
}

/** How each kind of object makes its tables. */
const SCHEMAS = {
  session: resetTables,
  directory: (sql: Sql) => new DirectoryTable(sql).record("", 0, null),
};

const idle = { session: [] as Database[], directory: [] as Database[] };

/** Real SQLite. One that is reused keeps its tables and statements, and is only emptied. */
export class Database implements Sql {
  readonly #db = new DatabaseSync(":memory:");
  readonly #prepared = new Map<string, Prepared>();
  #pool: Database[] | undefined;
  #tables: string[] = [];

  constructor() {
    this.#db.exec("PRAGMA temp_store = MEMORY");
  }

  static open(kind: keyof typeof SCHEMAS, fresh: boolean): Database {
    if (fresh) return new Database();
    const reused = idle[kind].pop();
    if (reused) return reused;
    const database = new Database();
    SCHEMAS[kind](database);
    const query = "SELECT name FROM sqlite_schema WHERE type = 'table'";
    database.#tables = database.all<{ name: string }>(query).map(({ name }) => name);
    database.#pool = idle[kind];
    database.#prepared.clear();
    database.#empty();
    return database;
  }

  release(): void {
    this.#empty();
    if (this.#pool) this.#pool.push(this);
    else this.#db.close();
  }

  all<Row>(query: string, ...values: SqlValue[]): Row[] {
    return this.prepare(query).run(values) as Row[];
  }

  transaction<T>(work: () => T): T {
    this.all("BEGIN");
    try {
      const result = work();
      this.all("COMMIT");
      return result;
    } catch (error) {
      this.all("ROLLBACK");
      throw error;
    }
  }

  prepare(query: string): Prepared {
    let prepared = this.#prepared.get(query);
    if (!prepared) {
      const text = this.#pool ? withoutSchemaChanges(query) : query;
      const writes = /^(?:INSERT.*? INTO|UPDATE|DELETE FROM) (\w+)/.exec(query)?.[1];
      prepared = { run: text === null ? () => [] : runnerOf(this.#db.prepare(text)), writes };
      if (!/^(CREATE|DROP)/.test(text ?? "")) this.#prepared.set(query, prepared);
    }
    return prepared;
  }

  #empty(): void {
    this.transaction(() => {
      for (const table of this.#tables) this.all(`DELETE FROM ${table}`);
    });
  }
}

function runnerOf(statement: StatementSync): Prepared["run"] {
  return (values) => statement.all(...values);
}

function withoutSchemaChanges(query: string): string | null {
  if (/^(CREATE|DROP INDEX)/.test(query)) return null;
  return query
    .replace(/DROP TABLE( IF EXISTS)?/, "DELETE FROM")
    .replace("sqlite_master WHERE name = 'meta'", "meta WHERE key = 'format'");
}
