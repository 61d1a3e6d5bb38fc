import { Fault, RaisedError } from "../core/protocol/errors.ts";
import { copyJson } from "../core/protocol/json.ts";
import type { Configuration } from "../engine/configuration.ts";
import { Engine } from "../engine/engine.ts";
import type { HeavyWork } from "../engine/heavy-work.ts";
import type { Platform } from "../engine/platform.ts";
import { fillSession } from "../engine/transfer.ts";
import { sendDispatch } from "../runners/dispatch.ts";
import type { Sql } from "../storage/sql.ts";
import type { Clock } from "../system/clock.ts";
import type { Log } from "../system/log.ts";
import { nodeSql } from "./node-sql.ts";

/** What the sessions of one test share. */
export interface TestWorld {
  clock: Clock;
  configure(): Configuration;
  log: Log;
  heavyWork: HeavyWork;
  objectOf(sessionId: string): TestObject;
  /** Called whenever an engine does something, which shows that its reply is not waiting. */
  noteActivity(): void;
}

interface Instance {
  engine: Engine;
  /** Rejects the calls that are in flight, and cuts the engine off from its platform. */
  kill(): void;
  killed: Promise<never>;
}

/** What Cloudflare gives one session: storage and an alarm that outlast each instance. */
export class TestObject {
  readonly sql = nodeSql();
  readonly #world: TestWorld;
  #instance: Instance | undefined;
  #cancelAlarm: (() => void) | undefined;

  constructor(world: TestWorld) {
    this.#world = world;
  }

  get isBusy(): boolean {
    return this.#instance?.engine.isBusy ?? false;
  }

  /** Wakes the object and runs a task in it. Its answer crosses JSON, as it would cross RPC. */
  async enter<T>(task: (engine: Engine) => T): Promise<Awaited<T>> {
    const { engine, killed } = this.#wake();
    return copyJson(await Promise.race([task(engine), killed]));
  }

  crash(): void {
    this.#instance?.kill();
    this.#instance = undefined;
  }

  #wake(): Instance {
    if (this.#instance) return this.#instance;
    const { promise: killed, reject } = Promise.withResolvers<never>();
    let isAlive = true;
    const kill = (): void => {
      isAlive = false;
      reject(new RaisedError("unavailable", "The session crashed."));
    };
    killed.catch(() => {});
    const engine = new Engine(
      this.#platform(() => isAlive),
      this.#world.configure(),
    );
    this.#instance = { engine, kill, killed };
    return this.#instance;
  }

  #platform(isAlive: () => boolean): Platform {
    const { clock, log, objectOf, noteActivity } = this.#world;
    const sql = (): Sql => {
      if (!isAlive()) throw new Fault("This instance has crashed.");
      return this.sql;
    };
    return {
      sql: {
        all: (query, ...values) => sql().all(query, ...values),
        transaction(work) {
          noteActivity();
          return sql().transaction(work);
        },
      },
      whenDurable: async () => {},
      now: () => clock.now(),
      setTimer(ms, task) {
        noteActivity();
        return clock.setTimer(ms, () => isAlive() && task());
      },
      newId: () => crypto.randomUUID(),
      setAlarm: (at) => {
        if (!isAlive()) return;
        this.#cancelAlarm?.();
        if (at === null) return;
        this.#cancelAlarm = clock.setTimer(at - clock.now(), () => this.#wake().engine.alarm());
      },
      log: (line) => isAlive() && log(line),
      heavyWork: this.#world.heavyWork,
      dispatch: sendDispatch,
      writeDirectory: async () => {},
      async tell(sessionId, message) {
        sql();
        return objectOf(sessionId).enter((engine) => engine.hear(copyJson(message)));
      },
      fillSession: (source) =>
        objectOf(source.sessionId).enter((engine) => fillSession(engine, source)),
    };
  }
}
