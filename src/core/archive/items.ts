import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Feedback } from "../protocol/types.ts";
import type { ContextRecord } from "../session/context.ts";
import type { Entry } from "../session/entries.ts";
import type { Head, Memory } from "../session/head.ts";
import type { EffectRecord, SnapshotRecord, TurnRecord } from "../session/records.ts";
import type { FilePiece } from "./file-pieces.ts";

/** The kinds of record that a fork or an import brings, as they travel. */
export interface ArchiveValues {
  entries: Entry;
  contexts: ContextRecord;
  instructions: { id: string; text: string };
  turns: TurnRecord;
  states: { id: number; state: unknown };
  snapshots: SnapshotRecord;
  feedback: Feedback;
  files: FilePiece;
  effects: { record: EffectRecord; remembered: boolean };
}

/** One record of what goes into a new session. Each kind comes oldest first. */
export type ArchiveRecord<Kind extends keyof ArchiveValues = keyof ArchiveValues> = {
  [K in Kind]: { kind: K; value: ArchiveValues[K] };
}[Kind];

/** The last item: where the new session stands. */
export interface ArchiveEnd {
  kind: "end";
  title: string | null;
  /** If no item holds this state, it is the `initialState`. */
  memory: Memory;
  baseSnapshotId?: string;
  forkedFrom?: string;
  effectsUntold?: boolean;
  untoldResults?: string[];
}

export type ArchiveItem = ArchiveRecord | ArchiveEnd;

/** As many items as cross RPC, and are stored, at once. */
export type ArchivePage = ArchiveItem[];

/** What the head must say of the items stored so far. */
export type ArchiveTotals = Pick<
  Head,
  "counts" | "stateBytes" | "lastMessageId" | "lastAssistantAt"
>;

/** A record that is only referred to was pruned. Its number is counted, so that no new one takes it. */
export function countUpTo(
  { counts }: ArchiveTotals,
  count: keyof Head["counts"],
  number: number,
): void {
  counts[count] = Math.max(counts[count], number);
}

export function* pagesOf(items: Iterable<ArchiveItem>): Generator<ArchivePage, void> {
  let page: ArchivePage = [];
  let chars = 0;
  for (const item of items) {
    const { length } = JSON.stringify(item);
    const full =
      chars + length > FIXED_LIMITS.pageBytes || page.length === FIXED_LIMITS.maxPageMessages;
    if (full && page.length > 0) {
      yield page;
      page = [];
      chars = 0;
    }
    page.push(item);
    chars += length;
  }
  yield page;
}
