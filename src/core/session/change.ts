import { reduceDraft } from "../fold/draft.ts";
import type { LogLine, SessionEvent } from "../protocol/events.ts";
import type { Message } from "../protocol/types.ts";
import type { Head, Settings } from "./head.ts";
import type { Job } from "./jobs.ts";
import type { Records } from "./records.ts";
import { type Mark, reduceMarks } from "./timeline.ts";
import type { Wait } from "./waits.ts";

/** What a session keeps in memory. The rest is read from its records when needed. */
export interface Loaded {
  head: Head;
  seq: number;
  draft: Message | null;
  /** What has happened while the draft was written. */
  marks: Mark[];
  /** The size of the output so far, which counts against the limit on a reply. */
  draftBytes: number;
  /** When the run last reported anything. It is not stored, and is reset each time the object wakes. */
  outputAt: number;
}

/** A session as a rule or a query reads it. */
export interface SessionData extends Loaded {
  readonly records: Records;
  readonly settings: Settings;
  readonly now: number;
}

/**
 * One commit in the making. Rules change its copy of the head, write records and emit events. The
 * commit path then stores all of it or none.
 */
export class Change implements SessionData {
  head: Head;
  /** The `seq` that this commit gets if it emits anything. */
  readonly seq: number;
  draft: Message | null;
  marks: Mark[];
  draftBytes: number;
  outputAt: number;
  readonly records: Records;
  readonly settings: Settings;
  readonly now: number;
  readonly newId: () => string;
  readonly events: SessionEvent[] = [];
  /** The waits that this commit has opened or closed, each in the state that it was left in. */
  readonly changedWaits: Wait[] = [];
  /** The tasks that this commit has stopped waiting for. `onEvent` is told of them (W4). */
  readonly cancelledWaitIds: string[] = [];
  readonly logLines: LogLine[] = [];
  /** By key. The engine runs these once the commit is stored. */
  readonly startedJobs = new Map<string, Job>();
  /** Set by a rule whose result should be returned and whose writes should not be kept. */
  dryRun = false;
  /** Set by a rule after which the earlier commits must not be kept, since they hold erased text. */
  dropsLog = false;
  /** The W3C `traceparent` that the command came with. A turn that it starts joins that trace (X2). */
  traceparent: string | undefined;

  /** `headJson` is the session's head, from which the copy is made. */
  constructor(session: SessionData, headJson: string, newId: () => string) {
    this.head = JSON.parse(headJson);
    this.seq = session.seq + 1;
    this.draft = session.draft;
    this.marks = session.marks;
    this.draftBytes = session.draftBytes;
    this.outputAt = session.outputAt;
    this.records = session.records;
    this.settings = session.settings;
    this.now = session.now;
    this.newId = newId;
  }

  emit(event: SessionEvent): void {
    this.events.push(event);
    this.draft = reduceDraft(this.draft, event);
    this.marks = reduceMarks(this.marks, event);
  }
}
