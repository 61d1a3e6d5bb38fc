import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Feedback } from "../protocol/types.ts";
import type { ContextRecord, InstructionsRecord } from "../session/context.ts";
import type { Entry } from "../session/entries.ts";
import type { Head, Memory } from "../session/head.ts";
import type { EffectRecord, SnapshotRecord, TurnRecord } from "../session/records.ts";
import type { Wait } from "../session/waits.ts";
import type { WorkspaceChange } from "../session/workspace.ts";
import type { FilePiece } from "./file-pieces.ts";

/** A page is copied several times on its way, and many may be on their way at once (F4). */
const PAGE_CHARS = FIXED_LIMITS.pageBytes / 4;
/** Each page is a transaction, which writes every part of an index that it touches. */
const PAGE_ITEMS = 4_000;

/** The kinds of record that a fork or an import brings, as they travel. */
export interface ArchiveValues {
  entries: Entry;
  contexts: ContextRecord;
  instructions: InstructionsRecord;
  turns: TurnRecord;
  states: { id: number; state: unknown };
  snapshots: SnapshotRecord;
  feedback: Feedback;
  waits: Wait;
  files: FilePiece;
  workspace: WorkspaceChange;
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
  /** The customer whose conversation a fork holds. */
  customerId?: string;
  effectsUntold?: boolean;
  untoldResults?: string[];
  /** The messages of which an imported file was wrong about `remembered`. */
  corrections?: Correction[];
  /** Its effects were stored as forgotten, because its memory was not known yet. */
  marksEffects?: boolean;
  /** Its replies are of format 1, and do not name their effects. */
  linksEffects?: boolean;
  /** When an imported conversation was last active, which is its place in the list. */
  updatedAt?: number;
  /** A hash of the imported file, which identifies a retried import. */
  digest?: string;
}

export interface Correction {
  position: number;
  remembered: boolean;
}

/** More of an import whose length was not stated, for `admit` to be asked about. */
export interface ArchiveCharge {
  kind: "charge";
  bytes: number;
}

export type ArchiveItem = ArchiveRecord | ArchiveCharge | ArchiveEnd;

/** As many items as cross RPC, and are stored, at once. */
export type ArchivePage = ArchiveItem[];

/** What the head must say of the items stored so far. */
export type ArchiveTotals = Pick<
  Head,
  "counts" | "stateBytes" | "lastMessageId" | "lastAssistantAt"
>;

/** Raises a counter to at least `number`, so that no new record takes the number of one that was pruned. */
export function countUpTo(
  { counts }: ArchiveTotals,
  count: keyof Head["counts"],
  number: number,
): void {
  counts[count] = Math.max(counts[count], number);
}

export async function* pagesOf(
  items: Iterable<ArchiveItem> | AsyncIterable<ArchiveItem>,
): AsyncGenerator<ArchivePage, void> {
  let page: ArchivePage = [];
  let chars = 0;
  for await (const item of items) {
    const { length } = JSON.stringify(item);
    const full = chars + length > PAGE_CHARS || page.length === PAGE_ITEMS;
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
