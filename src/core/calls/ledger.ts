import { patched } from "../fold/fold-part.ts";
import { effectIdsOf, type ToolPart, toolCallOf } from "../fold/tool-parts.ts";
import { memoryFingerprint } from "../memory/workspace.ts";
import { fingerprint, type Signatures, signaturesOf } from "../protocol/fingerprint.ts";
import type { Effect, Message } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import { openTurn, turnRecord } from "../session/open-turn.ts";
import { type EffectRecord, type EffectUse, mustExist, type Records } from "../session/records.ts";
import { isChild } from "../session/waits.ts";
import { SAME_RESULT } from "./wording.ts";

export function effectRecord({ records }: SessionData, id: string): EffectRecord {
  return mustExist(records.effects.get(id), "an effect");
}

/** Stores an effect and tells readers. Pass `part` to link a call in the draft to the effect. */
export function putEffect(
  change: Change,
  record: EffectRecord,
  part?: ToolPart,
  { replayed, remembered }: { replayed?: true; remembered?: boolean } = {},
): void {
  const isUsed = part && record.uses.at(-1)?.turnId === change.head.turn?.id;
  change.records.effects.put(record, isUsed ? true : remembered);
  change.head.changedSeq = change.seq;
  const partIndex = part && change.draft?.parts.indexOf(part);
  change.emit({ type: "effect", effect: record.effect, partIndex, ...(replayed && { replayed }) });
}

export function withStatus(
  record: EffectRecord,
  status: Effect["status"],
  output?: unknown,
): EffectRecord {
  const { output: _output, settledBy: _by, ...rest } = record.effect;
  const { firstResult } = record;
  // A failed rerun does not undo the first run's success.
  if (status === "failed" && firstResult)
    return withStatus({ ...record, firstResult: undefined }, "done", firstResult.output);
  const isDoneAgain = status === "done" && firstResult !== undefined && !rest.repeatable;
  const times = isDoneAgain ? (rest.times ?? 1) + 1 : rest.times;
  const settledBy = status === "failed" ? record.failedBy : undefined;
  return {
    ...record,
    effect: patched<Effect>({ ...rest, status }, { output, settledBy, times }),
    firstResult: status === "done" ? undefined : firstResult,
  };
}

/**
 * Sets `doneAt` on a `done` effect, so that a later identical call can tell whether anything
 * has changed (E11).
 */
export function withCompletionMark(
  session: SessionData,
  record: EffectRecord,
  state: unknown,
): EffectRecord {
  if (record.effect.status !== "done") return record;
  return {
    ...record,
    doneAt: { effects: session.head.counts.effects, state: memoryFingerprint(session, state) },
  };
}

/** Once the reply that made the call is erased, only its effect's status may be stored (D1). */
export function unlessErased<T>(record: EffectRecord, value: T): T | undefined {
  return record.signature === undefined ? value : undefined;
}

export function openTurnUse(session: SessionData): EffectUse {
  const { id: turnId } = openTurn(session);
  return { turnId, inputId: turnRecord(session, turnId).turn.inputId };
}

export function withUse(uses: EffectUse[], use: EffectUse): EffectUse[] {
  return [...uses.filter(({ turnId }) => turnId !== use.turnId), use];
}

/** A part with an approval stores the model's raw input. For any other part, the caller passes `rawInput`. */
export function signaturesOfPart(part: ToolPart, rawInput?: unknown): Signatures {
  const { toolName, input } = toolCallOf(part);
  return signaturesOf(toolName, input, part.approval?.inputSchemaInput ?? rawInput);
}

/** The prefix of this call's idempotency keys. It is the same in every turn that answers this input (E1). */
export function keyStem({ head }: SessionData, inputId: string, call: Signatures): string {
  return fingerprint([head.log, inputId, call.raw ?? call.parsed]).slice(0, 32);
}

/** The open turn's running effects, except those of tasks, which continue without a run. */
export function runningEffects(session: SessionData): EffectRecord[] {
  return session.records.effects
    .ofTurn(openTurn(session).id)
    .filter(({ status }) => status === "running")
    .map(({ id }) => effectRecord(session, id))
    .filter(({ waitId }) => waitId === undefined);
}

/** Makes the outcome of each running effect unknown, and returns them as they were (E2). */
export function abandonRunningEffects(change: Change): EffectRecord[] {
  const running = runningEffects(change);
  for (const record of running) {
    putEffect(change, withStatus({ ...record, toolCallId: "" }, "unknown"));
  }
  return running;
}

/** The effects that a reply's calls name, and those that its children made. */
export function effectsOfReply({ records }: SessionData, reply: Message): string[] {
  const waits = records.waits.ofReply(reply.id).filter(isChild);
  const waitIds = new Set(waits.map(({ id }) => id));
  const rows = [...new Set(waits.map(({ turnId }) => turnId))].flatMap((id) =>
    records.effects.ofTurn(id),
  );
  const ofChildren = rows
    .map(({ id }) => id)
    .filter((id) => waitIds.has(records.effects.get(id)?.waitId ?? ""));
  return [...new Set([...effectIdsOf([reply]), ...ofChildren])];
}

/** For a fork or an export, which has no runs and no tasks. A child's effect then names the reply that delegated. */
export function detached(records: Records, { waitId, ...record }: EffectRecord): EffectRecord {
  const wait = record.effect.sessionId && waitId ? records.waits.get(waitId) : undefined;
  return { ...record, runs: [], messageId: wait?.messageId ?? record.messageId };
}

/** What the model reads after a second run whose service may have recognised the key and done nothing (E11). */
export function sameResultNote(
  { effect, firstResult }: EffectRecord,
  output: unknown,
): string | undefined {
  const isSame =
    firstResult && fingerprint(firstResult.output ?? null) === fingerprint(output ?? null);
  return isSame && !effect.repeatable ? SAME_RESULT : undefined;
}
