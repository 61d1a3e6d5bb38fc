import type { View } from "../core/protocol/types.ts";
import type { Job } from "../core/session/jobs.ts";
import type { sendDispatch } from "../runners/dispatch.ts";
import type { Sql } from "../storage/sql.ts";
import type { Clock } from "../system/clock.ts";
import type { Log } from "../system/log.ts";
import type { HeavyWork } from "./heavy-work.ts";
import type { ArchiveSource } from "./transfer.ts";

/** All that a session needs from where it runs. A Durable Object is one, and `stet/testing` another. */
export interface Platform extends Clock {
  sql: Sql;
  /** Resolves when all that has been committed would outlive the isolate. */
  whenDurable(): Promise<void>;
  /** An unguessable id. */
  newId(): string;
  setAlarm(at: number | null): void;
  log: Log;
  /** Shared with every session whose memory this one shares (F4). */
  heavyWork: HeavyWork;
  /** Fills the session that the source names, by `fillSession` in its own engine. */
  fillSession(source: ArchiveSource): Promise<View>;
  writeDirectory(job: Job<"directory">): Promise<void>;
  /** Offers a turn to remote runners. */
  dispatch: typeof sendDispatch;
}
