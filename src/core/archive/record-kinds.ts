import {
  type Erased,
  eraseInCommands,
  eraseInContexts,
  eraseInEffects,
  eraseInEntries,
  eraseInFiles,
  eraseInInputs,
  eraseInInstructions,
  eraseInJobs,
  eraseInTurns,
  eraseInWaits,
} from "../access/erasure.ts";
import { tasksOfStep } from "../calls/waits.ts";
import { InlineFiles } from "../files/inline.ts";
import type { Change } from "../session/change.ts";
import type { Entry } from "../session/entries.ts";
import { turnRecord } from "../session/open-turn.ts";
import { memoriesOf, type RecordStores, type Records } from "../session/records.ts";
import { isTask } from "../session/waits.ts";
import {
  exportContexts,
  exportEffects,
  exportMessages,
  exportNotes,
  exportSnapshots,
  exportStates,
  exportTurns,
} from "./export-lists.ts";
import { filePieces, storePiece } from "./file-pieces.ts";
import { forkEffects } from "./fork-effects.ts";
import { type ArchiveRecord, type ArchiveTotals, type ArchiveValues, countUpTo } from "./items.ts";
import type { ExportSource, ForkSource } from "./sources.ts";
import { exportChanges, forkChanges } from "./workspace-copy.ts";

/** What each way of copying or removing a session does to one kind of record. */
type RecordKind<Kind> = {
  onDelete: "dropped" | "kept";
  /** Takes one message's content out, or is null if this kind holds none of it (D1). */
  erase: ((change: Change, erased: Erased) => void) | null;
} & (Kind extends keyof ArchiveValues
  ? CopiedKind<ArchiveValues[Kind]>
  : { fork: null; export: null });

interface CopiedKind<Value> {
  /** What a fork takes. */
  fork(source: ForkSource): Iterable<Value>;
  /** The lists of an export that hold it. `export-schema.ts` reads them back. */
  export: Record<string, (source: ExportSource) => Iterable<object>>;
  /** Puts one in a session that a fork or an import is filling. */
  store(records: Records, value: Value, totals: ArchiveTotals): void;
  /** For a kind that comes in great numbers: writes a page's worth. `store` then only counts them. */
  write?(records: Records, values: Value[]): void;
}

/** One row for each kind of record. Forks and exports go through them in this order. */
export const RECORD_KINDS: { [Kind in keyof RecordStores]: RecordKind<Kind> } = {
  entries: {
    erase: eraseInEntries,
    onDelete: "dropped",
    *fork({ session, links }) {
      const positions = links.map(({ position }) => position);
      for (const entry of session.records.entries.getAll(positions)) yield asRemembered(entry);
    },
    export: { messages: exportMessages, notes: exportNotes },
    write(records, entries) {
      const inline = new InlineFiles(records);
      records.entries.addAll(entries.map((entry) => inline.fromEntry(entry)));
    },
    store(_, { position, message }, totals) {
      countUpTo(totals, "positions", position);
      if (message) totals.lastMessageId = message.id;
      if (message?.role === "assistant") totals.lastAssistantAt = message.createdAt;
    },
  },
  contexts: {
    erase: eraseInContexts,
    onDelete: "dropped",
    *fork({ session, links }) {
      const positions = new Set(links.map(({ position }) => position));
      for (const record of session.records.contexts.from(0)) {
        if (positions.has(record.at)) yield record;
      }
    },
    export: { contexts: exportContexts },
    store: (records, record) => records.contexts.put(record),
  },
  turns: {
    erase: eraseInTurns,
    onDelete: "dropped",
    *fork({ session, turnIds, links, ofTurns }) {
      const messageIds = new Set(links.map(({ messageId }) => messageId));
      for (const id of turnIds) {
        const record = turnRecord(session, id);
        const { given, startedBy } = record;
        if (given?.instructionsId) ofTurns.instructionsIds.add(given.instructionsId);
        if (startedBy) ofTurns.waitIds.add(startedBy.waitId);
        for (const { stateId } of memoriesOf(record)) ofTurns.stateIds.add(stateId);
        // A regenerated turn started after a reply that the fork does not get.
        const turn = { ...record.turn, afterMessageId: record.turn.inputId };
        yield {
          ...record,
          turn,
          timelines: undefined,
          traceparent: undefined,
          steers: record.steers?.filter(({ inputId }) => messageIds.has(inputId)),
        };
      }
    },
    export: { turns: exportTurns },
    write: (records, turns) => records.turns.addAll(turns),
    store(_, record, totals) {
      countUpTo(totals, "turns", record.turn.number);
      for (const { stateId } of memoriesOf(record)) countUpTo(totals, "states", stateId);
    },
  },
  // Instructions are the application's and not the owner's, so an export does not hold them.
  instructions: {
    erase: eraseInInstructions,
    onDelete: "dropped",
    *fork({ session, ofTurns }) {
      for (const id of ofTurns.instructionsIds)
        yield* [session.records.instructions.get(id) ?? []].flat();
    },
    export: {},
    store: (records, record) => records.instructions.put(record),
  },
  states: {
    erase: null,
    onDelete: "dropped",
    // The states that the turns started with go too, so that the fork can edit and regenerate.
    *fork({ session, ofTurns, end }) {
      const { states } = session.records;
      for (const id of new Set([end.memory.stateId, ...ofTurns.stateIds])) {
        if (states.has(id)) yield { id, state: states.get(id) };
      }
    },
    export: { states: exportStates },
    store(records, { id, state }, totals) {
      totals.stateBytes += records.states.put(id, state);
      countUpTo(totals, "states", id);
    },
  },
  snapshots: {
    erase: null,
    onDelete: "dropped",
    fork: () => [],
    export: { snapshots: exportSnapshots },
    store(records, record, totals) {
      records.snapshots.add(record);
      countUpTo(totals, "snapshots", record.snapshot.number);
      countUpTo(totals, "states", record.memory.stateId);
      if (record.snapshot.name !== null) totals.counts.named++;
    },
  },
  effects: {
    erase: eraseInEffects,
    onDelete: "dropped",
    fork: forkEffects,
    export: { effects: exportEffects },
    store(records, { record, remembered }, totals) {
      countUpTo(totals, "effects", record.doneAt?.effects ?? 0);
      countUpTo(totals, "fileChanges", record.fileChanges?.at(-1) ?? 0);
      const effect = new InlineFiles(records).fromPart(record.effect);
      records.effects.put({ ...record, effect }, remembered);
    },
  },
  // An export lists the queue in its head, for people to read. An import does not queue it again.
  inputs: { onDelete: "dropped", erase: eraseInInputs, fork: null, export: null },
  feedback: {
    onDelete: "dropped",
    erase: ({ records }, { message }) => records.feedback.delete(message.id),
    fork: () => [],
    export: { feedback: ({ records }) => records.feedback.of() },
    store: (records, feedback) => records.feedback.put(feedback),
  },
  // A fork gets no open wait. It gets those that started its turns, so that it can regenerate them.
  waits: {
    onDelete: "dropped",
    erase: eraseInWaits,
    *fork({ session, ofTurns }) {
      for (const wait of [...ofTurns.waitIds].flatMap(
        (id) => session.records.waits.get(id) ?? [],
      )) {
        if (!isTask(wait)) yield wait;
        // A fork has its own copy of the results, and no token or child (G7).
        else
          for (const { task, ...rest } of tasksOfStep(session, wait)) {
            if (rest.status === "answered")
              yield { ...rest, task: { ...task, token: undefined, child: undefined } };
          }
      }
    },
    export: {},
    store: (records, wait) => records.waits.put({ ...wait, status: "answered" }),
  },
  // An export lists schedules in its head too. An import names them as left out.
  schedules: { onDelete: "dropped", erase: null, fork: null, export: null },
  // A receipt, and an answer that holds one, only refer to what they list.
  receipts: { onDelete: "dropped", erase: null, fork: null, export: null },
  commands: { onDelete: "dropped", erase: eraseInCommands, fork: null, export: null },
  // Erasing a reply leaves the files that it wrote, as it leaves the state. A path has an erasure of its own.
  workspace: {
    onDelete: "dropped",
    erase: null,
    fork: forkChanges,
    export: { workspace: exportChanges },
    store(records, change, totals) {
      records.workspace.add(change);
      countUpTo(totals, "fileChanges", change.id);
    },
  },
  // Files come after every kind of record that can refer to one.
  files: {
    erase: eraseInFiles,
    onDelete: "dropped",
    fork: ({ session, fileIds }) => filePieces(session.records, fileIds),
    export: { files: ({ records, fileIds }) => filePieces(records, fileIds) },
    store: storePiece,
  },
  // Directories and hooks have yet to hear of the delete.
  jobs: { onDelete: "kept", erase: eraseInJobs, fork: null, export: null },
};

export function storeRecords(records: Records, page: ArchiveRecord[], totals: ArchiveTotals): void {
  for (const [kind, items] of Map.groupBy(page, ({ kind }) => kind)) {
    const { write, store } = RECORD_KINDS[kind] as CopiedKind<ArchiveRecord["value"]>;
    const values = items.map(({ value }) => value);
    write?.(records, values);
    for (const value of values) store(records, value, totals);
  }
}

function asRemembered(entry: Entry): Entry {
  if (!entry.message) return entry;
  const { forgottenBy: _, ...message } = entry.message;
  return { ...entry, message: { ...message, remembered: true } };
}
