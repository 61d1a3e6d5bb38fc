import { Fault } from "../../src/core/protocol/errors.ts";
import type { Sql, SqlValue } from "../../src/storage/sql.ts";
import { Database } from "./database.ts";
import { INJECTED, type World } from "./world.ts";

/** What one transaction stored, as seen from beneath the session. */
export interface Written {
  frame?: string;
  commandId?: string;
}

/** A session's storage. It can fail at any statement, a transaction's commit included. */
export class Disk {
  readonly database: Database;
  /** Counts the statements that were made to fail. */
  faults = 0;
  /** Null outside a transaction. */
  written: Written | null = null;
  readonly #world: World;
  readonly #stored: (written: Written) => void;
  #outage: { after: number; statements: number; struck?: () => void } | null = null;

  constructor(world: World, stored: (written: Written) => void) {
    this.database = Database.open("session", world.setup.freshDatabase);
    this.#world = world;
    this.#stored = stored;
  }

  /** Lets `after` statements pass, and fails the next ones. */
  fail(after: number, statements: number, struck?: () => void): void {
    this.#outage ??= { after, statements, struck };
  }

  repair(): void {
    this.#outage = null;
  }

  /** The storage as one instance of the object sees it. */
  connect(life: { over: boolean }): Sql {
    return {
      all: <Row>(query: string, ...values: SqlValue[]) => {
        this.#pass(life);
        const { run, writes } = this.database.prepare(query);
        if (writes) this.#noteWrite(writes, values);
        return run(values) as Row[];
      },
      transaction: (work) => this.#transaction(life, work),
    };
  }

  #transaction<T>(life: { over: boolean }, work: () => T): T {
    const written: Written = {};
    let result: T;
    this.written = written;
    try {
      result = this.database.transaction(() => {
        const value = work();
        this.#pass(life);
        return value;
      });
    } finally {
      this.written = null;
    }
    this.#stored(written);
    return result;
  }

  #noteWrite(table: string, values: SqlValue[]): void {
    this.#world.check(this.written, "Every write is part of a commit.", table);
    if (!this.written) return;
    if (table === "log") this.written.frame = values.at(-1) as string;
    if (table === "commands") this.written.commandId = values[0] as string;
  }

  #pass(life: { over: boolean }): void {
    if (life.over) throw new Fault(`${INJECTED}: this instance is dead`);
    const outage = this.#outage;
    if (!outage || outage.after-- > 0) return;
    if (--outage.statements <= 0) this.#outage = null;
    this.faults++;
    this.#world.fault("storage error");
    outage.struck?.();
    outage.struck = undefined;
    throw new Fault(`${INJECTED}: storage failed`);
  }
}
