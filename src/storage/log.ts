import { reduceDraft } from "../core/fold/draft.ts";
import { patched } from "../core/fold/fold-part.ts";
import type { Commit, SessionEvent } from "../core/protocol/events.ts";
import { jsonBytes } from "../core/protocol/json.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Message } from "../core/protocol/types.ts";
import type { Change, Loaded } from "../core/session/change.ts";
import { emptyHead, type Head } from "../core/session/head.ts";
import { type Mark, reduceMarks } from "../core/session/timeline.ts";
import { Rows } from "./rows.ts";
import { formatOf } from "./schema.ts";
import type { Sql } from "./sql.ts";

const { logCommits, catchUpBytes } = FIXED_LIMITS;

/** Commits of this size or less, on average, are left for the ring to overwrite. */
const SMALL_COMMIT_CHARS = 4 * 1024;

export interface Saved extends Loaded {
  /** Kept so that a commit serialises the head once. */
  headJson: string;
  /** The draft is rebuilt from its stored copy, if any, and the commits after this one. */
  replayAfter: number;
  /** The size of those later commits. */
  replayChars: number;
}

/**
 * Stores a session's head and its recent commits. The commits form a ring, because overwriting
 * is billed once and deleting again. The head is rewritten only when it changes, and the draft only
 * before the ring would overtake it or replaying would cost far more than reading it. So a commit
 * of deltas is one row (L6).
 */
export class CommitLog {
  readonly #sql: Sql;
  readonly #log: Rows<Commit>;
  readonly #head: Rows<{ head: Head; replayAfter: number }>;
  readonly #draft: Rows<Message & { marks?: Mark[] }>;

  constructor(sql: Sql) {
    this.#sql = sql;
    this.#log = new Rows(sql, "log", "slot");
    this.#head = new Rows(sql, "meta", "key");
    this.#draft = new Rows(sql, "meta", "key");
  }

  /** Call it once storage is in the present format. */
  load(now: number): Saved {
    const saved = formatOf(this.#sql) === undefined ? undefined : this.#head.get("head");
    if (!saved)
      return {
        head: emptyHead(),
        headJson: JSON.stringify(emptyHead()),
        seq: 0,
        draft: null,
        marks: [],
        draftBytes: 0,
        outputAt: now,
        replayAfter: 0,
        replayChars: 0,
      };
    let seq = saved.replayAfter;
    let replayChars = 0;
    const copy = this.#draft.get("draft");
    let marks = copy?.marks ?? [];
    let draft: Message | null = copy ? patched(copy, { marks: undefined }) : null;
    const hasLog = saved.head.life !== "deleted";
    for (let frame = hasLog && this.#frame(seq + 1); frame; frame = this.#frame(++seq + 1)) {
      const { events } = JSON.parse(frame) as Commit;
      draft = events.reduce(reduceDraft, draft);
      marks = events.reduce(reduceMarks, marks);
      replayChars += frame.length;
    }
    const draftBytes = draft ? jsonBytes(draft.parts) : 0;
    const headJson = JSON.stringify(saved.head);
    return { ...saved, headJson, seq, replayChars, draft, marks, draftBytes, outputAt: now };
  }

  /** Call it inside the transaction. `frame` is null for a change that readers cannot see. */
  save(before: Saved, change: Change, frame: string | null): Saved {
    const { head, draft, marks, draftBytes, outputAt, dropsLog } = change;
    if (head.life === "deleted") return this.#saveDeleted(before, head);
    if (dropsLog) this.#log.clear();
    const seq = before.seq + (frame === null ? 0 : 1);
    const chars = frame?.length ?? 0;
    const isNewDraft = draft?.id !== before.draft?.id;
    if (isNewDraft) this.#draft.delete("draft");

    // Replay starts anew with each draft. Until the next, it goes on from the same commit.
    let replayAfter = isNewDraft ? seq - 1 : before.replayAfter;
    let replayChars = (isNewDraft ? 0 : before.replayChars) + chars;
    const isCostly =
      seq - replayAfter >= logCommits / 2 || replayChars > 2 * draftBytes + catchUpBytes;
    if (!draft || dropsLog || isCostly) {
      if (draft) this.#draft.put("draft", JSON.stringify({ ...draft, marks }));
      [replayAfter, replayChars] = [seq, 0];
    }

    if (frame !== null && (seq > replayAfter || chars <= catchUpBytes))
      this.#log.put(seq % logCommits, frame, { seq, chars });
    const releasedChars = before.replayChars + chars - replayChars;
    if (releasedChars > (replayAfter - before.replayAfter) * SMALL_COMMIT_CHARS)
      this.#trim(replayAfter);

    const headJson = JSON.stringify(head);
    if (headJson !== before.headJson || replayAfter !== before.replayAfter) {
      this.#head.put("head", `{"head":${headJson},"replayAfter":${replayAfter}}`);
    }
    return { head, headJson, seq, draft, marks, draftBytes, outputAt, replayAfter, replayChars };
  }

  /** A deleted session has no `log` or `pieces` table, and its head is small. */
  #saveDeleted(before: Saved, head: Head): Saved {
    const body = JSON.stringify({ head, replayAfter: before.seq });
    this.#sql.all("UPDATE meta SET body = ?1 WHERE key = 'head' AND body != ?1", body);
    return { ...before, head, headJson: JSON.stringify(head), draft: null, draftBytes: 0 };
  }

  /** Removes the commits that neither replay nor a reader who catches up can use (F5). */
  #trim(replayAfter: number): void {
    const useless = this.#sql.all<{ slot: number }>(
      `SELECT slot FROM (SELECT slot, seq, sum(chars) OVER (ORDER BY seq DESC) AS behind FROM log)
       WHERE behind > ? AND seq <= ?`,
      catchUpBytes,
      replayAfter,
    );
    for (const { slot } of useless) this.#log.delete(slot);
  }

  /** The frames after `from` up to `to`, or null if they are gone or a view would be smaller. */
  frames(from: number, to: number): string[] | null {
    if (to - from > logCommits) return null;
    const frames: string[] = [];
    for (let seq = from + 1, room: number = catchUpBytes; seq <= to; seq++) {
      const frame = this.#frame(seq, room);
      if (frame === undefined) return null;
      frames.push(frame);
      room -= frame.length;
    }
    return frames;
  }

  /** The draft as that commit left it, or undefined if the log no longer reaches back to its start. */
  draftAt(seq: number): Message | null | undefined {
    const events: SessionEvent[][] = [];
    for (let at = seq, room: number = catchUpBytes; at > 0; at--) {
      const frame = this.#frame(at, room);
      if (frame === undefined) return undefined;
      const commit = JSON.parse(frame) as Commit;
      events.push(commit.events);
      room -= frame.length;
      if (commit.events.some(({ type }) => type === "turn-started" || type === "turn-ended")) break;
    }
    return events.reverse().flat().reduce(reduceDraft, null);
  }

  #frame(seq: number, maxChars = Number.MAX_SAFE_INTEGER): string | undefined {
    const slot = seq % logCommits;
    const query = "SELECT body FROM log WHERE slot = ? AND seq = ? AND chars <= ?";
    const [row] = this.#sql.all<{ body: string }>(query, slot, seq, maxChars);
    return row && this.#log.text(slot, row.body);
  }
}
