import { effectRecord } from "../calls/ledger.ts";
import { readySnapshot } from "../memory/snapshots.ts";
import { currentState } from "../memory/state.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Input, Message, Schedule } from "../protocol/types.ts";
import { creatorOf, isCustomerSession } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { Entry } from "../session/entries.ts";
import { type Head, unfinishedTurnId } from "../session/head.ts";
import { inboxItems } from "../session/inbox.ts";
import type { EffectRecord, EffectRow, Link, Records, TurnRecord } from "../session/records.ts";
import { endAttempt } from "../turns/ending.ts";
import { schedulesOf } from "../view/read.ts";
import { inputOf } from "../view/receipts.ts";
import type { ArchiveEnd } from "./items.ts";

/** What a fork copies from: the memory of one snapshot. */
export interface ForkSource {
  session: SessionData;
  /** The chain, oldest first. */
  links: Link[];
  turnIds: string[];
  /** The files that its records so far refer to. */
  fileIds: Set<string>;
  /** What its turns refer to. It is complete once the turns have been copied. */
  ofTurns: { instructionsIds: Set<string>; stateIds: Set<number>; waitIds: Set<string> };
  /** The fork's last item. A kind of record may add to it. */
  end: ArchiveEnd;
}

/**
 * The session at the instant that an export starts. Most records never change, and are read later.
 * This holds the rest, and the bounds past which a record is too new.
 */
export interface ExportSource {
  records: Records;
  head: Head;
  state: unknown;
  queue: Input[];
  schedules: Schedule[];
  /** The last position that is read from storage. */
  position: number;
  /** What the open turn would leave if it were stopped now. */
  open: { entries: Entry[]; turn?: TurnRecord; effects: Map<string, EffectRecord> };
  forgotten: Map<number, Message["forgottenBy"]>;
  lastContextId: number;
  effects: EffectRow[];
  /** The states that the file holds so far. One may be pruned before it is reached. */
  stateIds: Set<number>;
  /** The stored files that it refers to so far. */
  fileIds: Set<string>;
}

/** The chain that ends at `position`, in pages. The newest page comes first. */
export function* linkPages({ entries }: Records, position: number): Generator<Link[]> {
  for (let at = position; at > 0; ) {
    const page = entries.links(at, 0, FIXED_LIMITS.maxPageMessages);
    yield page;
    at = page[0]?.parent ?? 0;
  }
}

export function forkSourceOf(session: SessionData, snapshotId: string): ForkSource {
  const { memory } = readySnapshot(session, snapshotId);
  const { head } = session;
  const customerId = isCustomerSession(head) ? creatorOf(head) : head.team?.customerId;
  const links = [...linkPages(session.records, memory.position)].reverse().flat();
  const turnIds = [...new Set(links.flatMap(({ turnId }) => turnId ?? []))];
  return {
    session,
    links,
    turnIds,
    ofTurns: { instructionsIds: new Set(), stateIds: new Set(), waitIds: new Set() },
    fileIds: new Set(),
    end: { kind: "end", title: head.name, memory, forkedFrom: head.id, customerId },
  };
}

/**
 * Captures what an export needs. It stops the open turn in a dry run, so the draft is closed as by a stop
 * while the real turn continues.
 */
export function exportSourceOf(change: Change): ExportSource {
  const { head, records } = change;
  const turnId = unfinishedTurnId(head) ?? "";
  const position = head.counts.positions;
  change.dryRun = true;
  if (head.turn) endAttempt(change, "stopped");
  const added = Array.from({ length: head.counts.positions - position }, (_, index) =>
    records.entries.get(position + index + 1),
  );
  const effects = records.effects.ofTurn(turnId);
  return {
    records,
    head,
    state: currentState(change),
    queue: inboxItems(head, "input").map(({ inputId }) => inputOf(change, inputId)),
    schedules: schedulesOf(change),
    position,
    open: {
      entries: added,
      turn: records.turns.get(turnId),
      effects: new Map(effects.map(({ id }) => [id, effectRecord(change, id)])),
    },
    forgotten: records.entries.forgotten(),
    lastContextId: records.contexts.lastId(),
    effects: records.effects.all(),
    stateIds: new Set([head.memory.stateId]),
    fileIds: new Set(),
  };
}
