import { endCommit } from "../core/commands/end-of-commit.ts";
import { nextAlarm } from "../core/jobs/alarm.ts";
import { Change, type SessionData } from "../core/session/change.ts";
import { liveEpoch, type Settings } from "../core/session/head.ts";
import type { Records } from "../core/session/records.ts";
import { CommitLog, type Saved } from "../storage/log.ts";
import { migrate } from "../storage/migrate.ts";
import { sqlRecords } from "../storage/records.ts";
import { causeOf } from "../system/log.ts";
import { commitFrame } from "./frames-for-readers.ts";
import type { Platform } from "./platform.ts";
import { Readers } from "./readers.ts";
import { Backlogs } from "./sockets.ts";

/** Thrown inside the transaction to roll a dry run back. */
const ROLL_BACK = Symbol("dry run");

/** A transaction ends when its rule returns, so a rule that awaits does not compile. */
export type Rule<T> = (change: Change) => T extends PromiseLike<unknown> ? never : T;

/** The only way that a session changes. */
export class CommitPath {
  readonly readers: Readers;
  readonly #platform: Platform;
  readonly #settings: Settings;
  readonly #records: Records;
  readonly #log: CommitLog;
  readonly #committed: (change: Change) => void;
  #saved: Saved;
  /** Undefined until this instance has set the alarm itself. */
  #alarmAt: number | null | undefined;
  #noAlarmBefore = 0;
  readonly #waiting = new Set<() => void>();

  /** `committed` starts and stops work to match each commit. It must neither throw nor commit. */
  constructor(platform: Platform, settings: Settings, committed: (change: Change) => void) {
    this.#platform = platform;
    this.#settings = settings;
    this.#committed = committed;
    this.#records = sqlRecords(platform.sql);
    this.#log = new CommitLog(platform.sql);
    migrate(platform.sql);
    this.#saved = this.#log.load(platform.now());
    this.readers = new Readers(this.#log, new Backlogs(platform.newId));
  }

  get session(): SessionData {
    return {
      ...this.#saved,
      records: this.#records,
      settings: this.#settings,
      now: this.#platform.now(),
    };
  }

  /**
   * Runs a rule, stores what it did, and only then tells anyone. If the rule refuses or storage
   * fails, nothing has happened. Nothing here awaits, so nothing can come in between.
   */
  commit<T>(rule: Rule<T> & ((change: Change) => T)): T {
    const change = new Change(this.session, this.#saved.headJson, this.#platform.newId);
    const { draft } = this.#saved;
    let result!: T;
    let frame: string | null = null;
    try {
      this.#saved = this.#platform.sql.transaction(() => {
        result = rule(change);
        if (change.dryRun) throw ROLL_BACK;
        endCommit(change, this.#saved.head);
        frame = change.events.length === 0 ? null : commitFrame(change);
        return this.#log.save(this.#saved, change, frame);
      });
    } catch (error) {
      if (error === ROLL_BACK) return result;
      throw error;
    }
    // workerd delivers a frame even if the transaction around it rolls back, so this is outside.
    const { seq, events } = change;
    this.readers.publish(this.session, frame === null ? null : { seq, events, frame, draft });
    for (const line of change.logLines) this.#platform.log({ sessionId: change.head.id, ...line });
    this.#committed(change);
    for (const wake of this.#waiting) wake();
    this.setAlarm();
    return result;
  }

  /** Resolves once `isMet` is true, or after `ms`. It is asked at once, and again after each commit. */
  async until(isMet: () => boolean, ms: number): Promise<void> {
    let isOver = false;
    let resume = (): void => {};
    const wake = (): void => resume();
    const cancel = this.#platform.setTimer(ms, () => {
      isOver = true;
      wake();
    });
    this.#waiting.add(wake);
    try {
      while (!isOver && !isMet()) {
        await new Promise<void>((resolve) => {
          resume = resolve;
        });
      }
    } finally {
      cancel();
      this.#waiting.delete(wake);
    }
  }

  /** Each write of the alarm is billed, so one that will fire early enough is left alone (C1). */
  setAlarm(): void {
    const { session } = this;
    const due = nextAlarm(session, this.readers.nextExpiry);
    // workerd moves a past time to now, and loses an alarm that is set for the time of the one that is running.
    const at = due === null ? null : Math.max(due, this.#noAlarmBefore, session.now + 1);
    const set = this.#alarmAt;
    if (at === set) return;
    if (at !== null && typeof set === "number" && set <= at) {
      // A turn that waits is not woken by the alarm that watched its run (W1).
      const isWaiting = session.head.turn && liveEpoch(session.head) === null;
      if (!isWaiting || at - set <= this.#settings.watchIntervalMs) return;
    }
    this.#platform.setAlarm(at);
    this.#alarmAt = at;
  }

  /**
   * Logs a failure that no caller will see. The work is still due, so the alarm is delayed to avoid a tight
   * loop.
   */
  fault(error: unknown): void {
    this.#platform.log({ sessionId: this.#saved.head.id, event: "fault", cause: causeOf(error) });
    this.#noAlarmBefore = this.#platform.now() + this.#settings.watchIntervalMs;
  }

  alarmFired(): void {
    this.#alarmAt = null;
  }
}
