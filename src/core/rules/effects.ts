import { fingerprint, type Signatures, signaturesOf } from "../protocol/fingerprint.ts";
import type { Effect } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import { type EffectRecord, stored } from "../session/records.ts";
import { patched } from "../view/fold-part.ts";
import { type ToolPart, toolCallOf } from "../view/tool-parts.ts";
import { openTurn } from "./open-turn.ts";

const MAY_HAVE_ACTED = "its outcome is unknown: it may have taken effect.";
const DO_NOT_REPEAT = "Do not repeat it. Ask the user to check.";

/** What the model is told in place of a result. */
export const INTERRUPTED = `The call was interrupted while it ran, so ${MAY_HAVE_ACTED} ${DO_NOT_REPEAT}`;
export const NOT_REPEATED = `The call did not run, because the same call was made before and ${MAY_HAVE_ACTED} ${DO_NOT_REPEAT}`;

/** What a person is told before they approve such a call (E6). */
export const REPEAT_WARNING =
  "The same call was made before, and its outcome is unknown: it may have happened. Approving runs it again.";

/** E8. The model reads the error, and then what follows from it. */
export function inDoubt(errorText: string, repeatable = false): string {
  const advice = repeatable ? "It is safe to repeat." : DO_NOT_REPEAT;
  return `${errorText}\n\nThe call ended in an error, but ${MAY_HAVE_ACTED} ${advice}`;
}

export function effectRecord({ records }: SessionData, id: string): EffectRecord {
  return stored(records.effects.get(id), "an effect");
}

/** `part` is the draft's call that belongs to the effect, if it does not name it yet. */
export function putEffect(change: Change, record: EffectRecord, part?: ToolPart): void {
  const isUsed = part && record.uses.at(-1)?.turnId === change.head.turn?.id;
  change.records.effects.put(record, isUsed ? true : undefined);
  change.head.changedSeq = change.seq;
  const partIndex = part && change.draft?.parts.indexOf(part);
  change.emit({ type: "effect", effect: record.effect, partIndex });
}

export function withStatus(
  record: EffectRecord,
  status: Effect["status"],
  output?: unknown,
): EffectRecord {
  const { output: _output, settledBy: _by, ...rest } = record.effect;
  const settledBy = status === "failed" ? record.failedBy : undefined;
  return { ...record, effect: patched<Effect>({ ...rest, status }, { output, settledBy }) };
}

/** A call that has asked for an approval holds what the model wrote. Any other is announced with it. */
export function signaturesOfPart(part: ToolPart, rawInput?: unknown): Signatures {
  const { toolName, input } = toolCallOf(part);
  return signaturesOf(toolName, input, part.approval?.inputSchemaInput ?? rawInput);
}

/** E1. What the keys of this call begin with, in every turn that answers this input. */
export function keyStem({ head }: SessionData, inputId: string, call: Signatures): string {
  return fingerprint([head.log, inputId, call.raw ?? call.parsed]).slice(0, 32);
}

/** E6. The effect of unknown outcome that this call would repeat, whichever turn made it. */
export function repeatedEffect(session: SessionData, call: Signatures): EffectRecord | undefined {
  const [first] = session.records.effects.unknown(call);
  return first && effectRecord(session, first.id);
}

export function runningEffects(session: SessionData): EffectRecord[] {
  return session.records.effects
    .ofTurn(openTurn(session).id)
    .filter(({ status }) => status === "running")
    .map(({ id }) => effectRecord(session, id));
}

/** E2. Returns the ids of the calls whose outcome is now unknown. */
export function abandonRunningEffects(change: Change): string[] {
  const running = runningEffects(change);
  for (const record of running) {
    putEffect(change, withStatus({ ...record, toolCallId: "" }, "unknown"));
  }
  return running.map(({ toolCallId }) => toolCallId);
}
