import type { ParentAnswer, TreeMessage } from "../core/agents/messages.ts";
import type { ArchivePage } from "../core/archive/items.ts";
import type { Limits } from "../core/protocol/limits.ts";
import type { User, View } from "../core/protocol/types.ts";
import type { Job } from "../core/session/jobs.ts";
import type { sendDispatch } from "../runners/dispatch.ts";
import type { Sql } from "../storage/sql.ts";
import type { Clock } from "../system/clock.ts";
import type { Log } from "../system/log.ts";
import type { HeavyWork } from "./heavy-work.ts";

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
  /** Gives a message to a parent or a child, by `Tree.receive` in its own engine. */
  tell(sessionId: string, message: TreeMessage): Promise<ParentAnswer>;
  writeDirectory(job: Job<"directory">): Promise<void>;
  /** Offers a turn to remote runners. */
  dispatch: typeof sendDispatch;
}

/** What fills a new session. `origin` names the source, so that a retry can be recognised. */
export interface ArchiveSource {
  sessionId: string;
  owner: User;
  origin: string;
  /** An import's stated length, to ask `admit` about. A fork has been admitted by its parent. */
  bytes?: number;
  /** Gives null after the last page. An import must meet the new session's own `limits`. */
  nextPage(limits: Limits): Promise<ArchivePage | null>;
}
