import { patched } from "../fold/fold-part.ts";
import { effectIdsOf, type ToolPart, toolCallOf } from "../fold/tool-parts.ts";
import { memoryFingerprint } from "../memory/workspace.ts";
import { fingerprint, type Signatures, signaturesOf } from "../protocol/fingerprint.ts";
import type { Effect, Message } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import { openTurn, turnRecord } from "../session/open-turn.ts";
import { type EffectRecord, type EffectUse, stored } from "../session/records.ts";
import { isChild } from "../session/waits.ts";

export function effectRecord({ records }: SessionData, id: string): EffectRecord {
  return stored(records.effects.get(id), "an effect");
}

/** `part` is the draft's call that belongs to the effect, if it does not name it yet. */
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
  // A second run that did nothing does not undo the first.
  if (status === "failed" && firstResult) return withStatus(record, "done", firstResult.output);
  const settledBy = status === "failed" ? record.failedBy : undefined;
  return {
    ...record,
    effect: patched<Effect>({ ...rest, status }, { output, settledBy }),
    firstResult: status === "done" ? undefined : firstResult,
  };
}

/** Notes how the session stands as an effect is done, so that a repeat can tell what has changed (E11). */
export function withDoneAt(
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

export function openTurnUse(session: SessionData): EffectUse {
  const { id: turnId } = openTurn(session);
  return { turnId, inputId: turnRecord(session, turnId).turn.inputId };
}

export function withUse(uses: EffectUse[], use: EffectUse): EffectUse[] {
  return [...uses.filter(({ turnId }) => turnId !== use.turnId), use];
}

/** A call that has asked for an approval holds what the model wrote. Any other is announced with it. */
export function signaturesOfPart(part: ToolPart, rawInput?: unknown): Signatures {
  const { toolName, input } = toolCallOf(part);
  return signaturesOf(toolName, input, part.approval?.inputSchemaInput ?? rawInput);
}

/** What the keys of this call begin with, in every turn that answers this input (E1). */
export function keyStem({ head }: SessionData, inputId: string, call: Signatures): string {
  return fingerprint([head.log, inputId, call.raw ?? call.parsed]).slice(0, 32);
}

/** Those of the open turn that its run is making. A task's effects go on without a run. */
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
