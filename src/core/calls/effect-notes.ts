import { notedEffect } from "../context/notes.ts";
import { currentPlan, Window } from "../context/window.ts";
import { addNote } from "../memory/entries.ts";
import type { MemoryMove } from "../memory/move.ts";
import { currentState } from "../memory/state.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Effect } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { EffectRecord, Link } from "../session/records.ts";
import { markKnownEffects } from "./known-effects.ts";
import { effectRecord, putEffect, withCompletionMark } from "./ledger.ts";

/** Values in a note are cut to this, since the note is copied into memory. */
const NOTED_CHARS = 2_000;

/**
 * Stores an outcome that arrived after the call's part was final. The part stays unchanged, and the model
 * gets a note (P2).
 */
export function storeLateOutcome(
  change: Change,
  record: EffectRecord,
  isRunningAgain: boolean,
): void {
  const { effect } = record;
  // The model never saw this outcome, so if it asks again, that is a retry and not a second call.
  const holder = isRunningAgain ? {} : { messageId: "", toolCallId: "" };
  putEffect(
    change,
    withCompletionMark(change, { ...record, ...holder, late: true }, currentState(change)),
  );
  if (effect.status === "done") recordLateCompletion(change, effect.id);
  addNote(
    change,
    { kind: "late-result", effect: abridge(notedEffect(record)) },
    null,
    change.head.turn?.id,
  );
}

/**
 * Records that an effect turned out `done` late. An input that was sent before now is not a request to do it
 * again (E6).
 */
export function recordLateCompletion({ head }: Change, id: string): void {
  const done = { id, position: head.counts.positions };
  head.lateCompletions = [...(head.lateCompletions ?? []), done].slice(-FIXED_LIMITS.toldEffects);
}

/** After memory has moved, marks which effects the agent remembers, and what it must be told again (E3). */
export function markForgottenEffects(change: Change, move: MemoryMove): void {
  const { head } = change;
  markKnownEffects(change, move);

  // A note of a late result is forgotten like any entry, but what it said is still true.
  const idsIn = (links: Link[]): string[] => lateResultsIn(change, links).map(({ id }) => id);
  const told = new Set(idsIn(move.restored));
  const untold = new Set([...head.untoldResults, ...idsIn(move.forgotten)]);
  head.untoldResults = [...untold].filter((id) => !told.has(id)).slice(-FIXED_LIMITS.toldEffects);
  head.needsEffectsNote = true;
}

/** The effects in the `late-result` notes among these entries. */
export function lateResultsIn({ records }: SessionData, links: Link[]): Effect[] {
  return links.flatMap(({ position, role, turnId }) => {
    const note = role === null && turnId === null ? records.entries.get(position).note : undefined;
    // A fork may hold a note about an effect that stayed with its parent.
    const isOwn = note?.kind === "late-result" && records.effects.get(note.effect.id);
    return isOwn ? note.effect : [];
  });
}

/**
 * Starts the first turn after a revert with notes on the effects that happened and that the agent has
 * forgotten (E3).
 */
export function tellForgottenEffects(change: Change): void {
  const { head, records } = change;
  if (!head.needsEffectsNote) return;
  head.needsEffectsNote = false;
  const noted = (id: string): Effect => abridge(notedEffect(effectRecord(change, id)));
  const forgotten = records.effects.forgotten();
  const ids = forgotten.slice(-FIXED_LIMITS.toldEffects).map(({ id }) => id);
  const told = ids.length > 0 ? toldEffects(change) : new Map();
  const effects = ids.map(noted).filter((effect) => told.get(effect.id) !== fingerprint(effect));
  if (effects.length > 0) {
    const omitted = forgotten.length - ids.length;
    addNote(change, { kind: "forgotten-effects", effects, omitted }, null);
  }
  // The outcome of a call that the model believes to be waiting is told when that is put right.
  const toldElsewhere = [...ids, ...(head.memory.pending ?? []).map(({ effectId }) => effectId)];
  for (const effect of head.untoldResults.filter((id) => !toldElsewhere.includes(id)).map(noted)) {
    const isSettled = effect.status === "done" || effect.status === "failed";
    if (isSettled) addNote(change, { kind: "late-result", effect }, null);
  }
  // The remaining ones are in the `forgotten-effects` note. Each needs its own note only if its turn is
  // restored.
  head.untoldResults = head.untoldResults.filter((id) => ids.includes(id));
}

/** What the notes in the prompt say of each effect, as a fingerprint by its id. */
function toldEffects(session: SessionData): Map<string, string> {
  const { links } = new Window(session, currentPlan(session));
  const effects = links.flatMap(({ position, role, turnId }) => {
    const isBetweenTurns = role === null && turnId === null;
    const note = isBetweenTurns ? session.records.entries.get(position).note : undefined;
    if (note?.kind === "late-result") return note.effect;
    return note?.kind === "forgotten-effects" ? note.effects : [];
  });
  return new Map(effects.map((effect) => [effect.id, fingerprint(effect)]));
}

export function abridge(effect: Effect): Effect {
  const clip = (value: unknown): unknown => {
    const text = JSON.stringify(value) ?? "";
    return text.length > NOTED_CHARS ? `${text.slice(0, NOTED_CHARS)}…` : value;
  };
  return { ...effect, input: clip(effect.input), output: clip(effect.output) };
}
