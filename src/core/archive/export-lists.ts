import { detached, withStatus } from "../calls/ledger.ts";
import type { Entry } from "../session/entries.ts";
import { mustExist } from "../session/records.ts";
import { withVersions } from "../session/versions.ts";
import type { ExportSource } from "./sources.ts";

export function* exportMessages(source: ExportSource): Generator<object> {
  const versioned = new Set(source.records.entries.versioned());
  for (const { message, parent, during, firedAt } of entriesOf(source, "messages")) {
    if (!message) continue;
    const forgottenBy = source.forgotten.get(message.position);
    const remembered = !source.forgotten.has(message.position);
    yield {
      ...(versioned.has(message.position) ? withVersions(source.records, [message])[0] : message),
      remembered,
      forgottenBy,
      parent,
      during,
      firedAt,
    };
  }
}

export function* exportNotes(source: ExportSource): Generator<object> {
  for (const { position, parent, during, ...entry } of entriesOf(source, "notes")) {
    if (entry.note) yield { position, parent, during, note: entry.note, turnId: entry.turnId };
  }
}

/** Reads only the entries of the given sort. */
function* entriesOf(
  { records, position, open }: ExportSource,
  sort: "messages" | "notes",
): Generator<Entry> {
  const { entries } = records;
  yield* entries.getAll(entries[sort]().filter((each) => each <= position));
  yield* open.entries;
}

/** Who asked for each turn, with their claims and `metadata`, is left out. So are its instructions. */
export function* exportTurns({ records, head, open }: ExportSource): Generator<object> {
  for (const id of records.turns.ids()) {
    const record = id === open.turn?.turn.id ? open.turn : records.turns.get(id);
    if (!record || record.turn.number > head.counts.turns) continue;
    const given = record.given && { ...record.given, instructionsId: undefined };
    yield { ...record.turn, before: record.before, steers: record.steers, given };
  }
}

export function* exportContexts({ records, lastContextId }: ExportSource): Generator<object> {
  for (const record of records.contexts.from(0)) if (record.id <= lastContextId) yield record;
}

export function* exportStates({ records, head, stateIds }: ExportSource): Generator<object> {
  for (const id of records.states.ids()) {
    if (id > head.counts.states || stateIds.has(id) || !records.states.has(id)) continue;
    stateIds.add(id);
    yield { id, state: records.states.get(id) };
  }
}

export function* exportSnapshots({ records, head, stateIds }: ExportSource): Generator<object> {
  const { snapshots } = records;
  for (let record = snapshots.next(0); record; record = snapshots.next(record.snapshot.number)) {
    const { snapshot, memory, isBranchEnd } = record;
    if (snapshot.number > head.counts.snapshots) return;
    yield {
      ...snapshot,
      status: stateIds.has(memory.stateId) ? "ready" : "pruned",
      memory,
      isBranchEnd,
    };
  }
}

/** An effect whose status has changed since the export began is written with the status that it had then. */
export function* exportEffects({ records, effects, open }: ExportSource): Generator<object> {
  for (const { id, status } of effects) {
    const found = open.effects.get(id) ?? mustExist(records.effects.get(id), "an effect");
    // No effect is running in an imported session (W4).
    const written = status === "running" ? "unknown" : status;
    const record = found.effect.status === written ? found : withStatus(found, written);
    const { effect, runs: _runs, ...rest } = detached(records, record);
    yield { ...effect, ...rest };
  }
}
