import { withdrawBackgroundWait } from "../calls/background.ts";
import { keyStem } from "../calls/ledger.ts";
import { cancelTask, childWaitsOfTurn, requireTask } from "../calls/tasks.ts";
import { backgroundWaits } from "../calls/waits.ts";
import { dropSummariesFrom } from "../context/summaries.ts";
import { fileIdsIn } from "../files/reference.ts";
import { sweepFiles } from "../files/store.ts";
import { patched } from "../fold/fold-part.ts";
import { isToolPart } from "../fold/tool-parts.ts";
import { deleteChild } from "../jobs/children.ts";
import { callSignature } from "../protocol/fingerprint.ts";
import type { Effect, Input, Message, Turn } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { turnRecord } from "../session/open-turn.ts";
import { UNRECORDED_CHANGE } from "../session/state-change.ts";
import { isOpen, isTask } from "../session/waits.ts";
import { FAILED } from "../view/outside.ts";

/** What an erasure removes. */
export interface Erased {
  /** The message before the erasure. */
  message: Input | Message;
  /** The turns that answered an input, or the turn that wrote a reply. */
  turnIds: string[];
  /** The effects that its calls made, if it is a reply. */
  effectIds: string[];
}

/** Ends any erasure. The log is dropped, each reader gets a whole view, and a copy that is under way fails. */
export function finishErasure(change: Change, messageId?: string): void {
  const { head, seq } = change;
  // An import's origin is a hash of its file.
  head.origin = null;
  head.changedSeq = seq;
  head.erasedSeq = seq;
  change.dropsLog = true;
  change.emit({ type: "erased", messageId });
}

/** The marker that replaces an erased message. */
export function markerOf<T extends Input | Message>(message: T): T {
  return patched(message, { parts: [], metadata: undefined, erased: true });
}

export function eraseInEntries({ records }: Change, { message, effectIds }: Erased): void {
  const { entries } = records;
  const position = entries.find(message.id);
  const entry = position === undefined ? undefined : entries.get(position);
  if (entry?.message) entries.rewrite({ ...entry, message: markerOf(entry.message) });

  const eraseValues = erasingValuesOf(effectIds);
  for (const at of effectIds.length > 0 ? entries.notes() : []) {
    const noted = entries.get(at);
    const { note } = noted;
    if (note?.kind === "late-result") note.effect = eraseValues(note.effect);
    else if (note?.kind === "forgotten-effects") note.effects = note.effects.map(eraseValues);
    else continue;
    entries.rewrite(noted);
  }
}

/** Any cut may list this reply's effects, because a cut lists all that it hides, even forgotten ones. */
export function eraseInContexts(change: Change, { message, effectIds }: Erased): void {
  const { contexts, entries } = change.records;
  for (const record of effectIds.length > 0 ? contexts.from(0) : []) {
    const { effects, steps } = record;
    if (![...effects, ...(steps?.effects ?? [])].some(({ id }) => effectIds.includes(id))) continue;
    const erase = erasingValuesOf(effectIds);
    const cut = steps && { ...steps, effects: steps.effects.map(erase) };
    contexts.put({ ...record, effects: effects.map(erase), steps: cut });
  }
  const position = entries.find(message.id);
  if (position === undefined || message.to === "staff") return;
  // A forgotten reply can still be in a summary, through a note that lists its effects.
  const mayBeInMemory = effectIds.length > 0 || (message as Message).remembered;
  dropSummariesFrom(change, position, mayBeInMemory);
}

/** Instructions that are newer than the message may quote it. Those still in use are stored again. */
export function eraseInInstructions({ head, records }: Change, { message }: Erased): void {
  const position = records.entries.find(message.id);
  if (position === undefined) return;
  records.instructions.deleteSince(position);
  head.prompting.instructionsId = undefined;
}

/** Erases the send's `metadata`, and the turn's error text, in which a provider may have quoted the message. */
export function eraseInTurns(change: Change, { message, turnIds }: Erased): void {
  for (const id of turnIds) change.records.turns.put(erasedFrom(turnRecord(change, id), message));
}

export function eraseInJobs(change: Change, { message, turnIds }: Erased): void {
  const { jobs } = change.records;
  for (const id of turnIds) {
    for (let attempt = turnRecord(change, id).turn.attempts; attempt > 0; attempt--) {
      const job = jobs.get(`turn:${id}:${attempt}`);
      if (job?.kind === "onTurnEnd") jobs.put({ ...job, ending: erasedFrom(job.ending, message) });
    }
  }
}

/** Effects keep their keys and statuses. */
export function eraseInEffects(change: Change, { effectIds }: Erased): void {
  const { records } = change;
  for (const record of effectIds.flatMap((id) => records.effects.get(id) ?? [])) {
    const { effect, signature = callSignature(effect.tool, effect.input) } = record;
    const stateChange = record.stateChange && UNRECORDED_CHANGE;
    const isOutcomeKnown =
      !record.late && effect.status !== "unknown" && effect.status !== "running";
    const call = { parsed: signature, raw: record.rawSignature };
    const keyIdentifiesCall = record.uses.every(({ inputId }) =>
      effect.id.startsWith(keyStem(change, inputId, call)),
    );
    const isOpen = !(isOutcomeKnown && keyIdentifiesCall);
    // The signature is a hash of the input. It is kept only where the key alone cannot identify
    // a repeat (E6).
    records.effects.put({
      ...record,
      effect: withoutValues(effect),
      outputForModel: undefined,
      stateChange,
      firstResult: record.firstResult && { isInState: false },
      signature: isOpen ? signature : "",
      rawSignature: isOpen ? record.rawSignature : undefined,
    });
  }
}

/**
 * Erases the copies of calls that waits have saved. Two replies show such a call: the one that asked, and the
 * one that resumed it.
 */
export function eraseInWaits(change: Change, { message }: Erased): void {
  const { waits } = change.records;
  const shown = message.parts.flatMap((part) => (isToolPart(part) && part.approval?.id) || []);
  for (const wait of backgroundWaits(change)) {
    if (wait.messageId === message.id || shown.includes(wait.id))
      withdrawBackgroundWait(change, wait);
  }
  for (const wait of [
    ...waits.ofReply(message.id),
    ...shown.flatMap((id) => waits.get(id) ?? []),
  ]) {
    if (isTask(wait)) eraseTask(change, wait.id);
    else if (wait.status === "answered") waits.delete(wait.id);
  }
}

/**
 * Deletes the task's child too (G7). The record stays without its values, so that a late report can be
 * recognised.
 */
function eraseTask(change: Change, waitId: string): void {
  const own = requireTask(change, waitId);
  // A later reply of the same turn may have asked the same child again.
  const sharing = childWaitsOfTurn(change, own.turnId).filter(
    ({ id, task }) => id !== waitId && task.child.sessionId === own.task.child?.sessionId,
  );
  for (const wait of [own, ...sharing]) {
    if (isOpen(wait)) cancelTask(change, wait);
    change.records.waits.put(deleteChild(change, requireTask(change, wait.id)));
  }
  const wait = requireTask(change, waitId);
  const task = { ...wait.task, errorText: undefined, note: undefined };
  change.records.waits.put({ ...wait, saved: undefined, task });
}

/** Run it after every other kind of record. A file stays if another message has it too. */
export function eraseInFiles(change: Change, { message }: Erased): void {
  for (const id of fileIdsIn(message)) change.records.files.release(id);
  sweepFiles(change);
}

/** Erases an input that a revert took from the queue. */
export function eraseInInputs({ records }: Change, { message }: Erased): void {
  const queued = records.inputs.get(message.id);
  if (queued) records.inputs.put({ input: markerOf(queued.input), user: queued.user });
}

/** A message has the id of the command that sent it. */
export function eraseInCommands({ records }: Change, { message }: Erased): void {
  const record = records.commands.get(message.id);
  if (!record) return;
  records.commands.delete(message.id);
  records.commands.add(message.id, { ...record, fingerprint: null });
}

function erasingValuesOf(effectIds: string[]): (effect: Effect) => Effect {
  return (effect) => (effectIds.includes(effect.id) ? withoutValues(effect) : effect);
}

function withoutValues({ output: _, ...effect }: Effect): Effect {
  return { ...effect, input: null };
}

function erasedFrom<T extends { turn: Turn; metadata?: unknown }>(
  holder: T,
  { id }: Erased["message"],
): T {
  const { turn } = holder;
  const error = turn.error && { code: turn.error.code, message: FAILED };
  const metadata = turn.inputId === id ? undefined : holder.metadata;
  return { ...holder, metadata, turn: patched(turn, { error }) };
}
