import { isCallCut } from "../context/step-cuts.ts";
import { currentStep } from "../fold/fold-part.ts";
import { isSettled, isToolPart, type ToolPart } from "../fold/tool-parts.ts";
import { currentState } from "../memory/state.ts";
import { memoryFingerprint } from "../memory/workspace.ts";
import type { Signatures } from "../protocol/fingerprint.ts";
import type { Report } from "../protocol/reports.ts";
import type { SessionData } from "../session/change.ts";
import { inboxItems } from "../session/inbox.ts";
import { openTurn } from "../session/open-turn.ts";
import { type EffectRecord, type EffectRow, mustExist } from "../session/records.ts";
import { effectRecord, keyStem, openTurnUse } from "./ledger.ts";
import { REPEAT_WARNINGS } from "./wording.ts";

// A "repeat" is a call that matches an earlier effect. It is either replayed, which returns the stored
// result, or rerun, which runs the tool again. A `repeatable` tool is one that is always safe to rerun.

/** What to do with a call, given the ledger. `key` names the effect that it starts or repeats. */
export interface CallPlan {
  /**
   * - `run`: run the tool.
   * - `replay`: return the effect's stored result.
   * - `confirm`: run it again only if a person approves.
   * - `skip`: tell the model that the same call is still running elsewhere.
   */
  action: "run" | "replay" | "confirm" | "skip";
  key: string;
}

/**
 * Decides what to do with a call that may repeat an earlier effect (E6, E7, E11, E12). It writes nothing.
 * Every attempt and regeneration for one input gets the same keys, in the same order.
 */
export function planCall(
  session: SessionData,
  part: ToolPart,
  call: Signatures,
  kind: Report<"call">["kind"],
): CallPlan {
  const { newKey, earlier } = earlierCalls(session, call);
  const known = [...earlier, ...backgroundEffectsOf(session, call)];
  const underWay = known.find(
    ({ effect, messageId, toolCallId }) =>
      effect.status === "running" && (messageId !== session.draft?.id || toolCallId === ""),
  );
  if (underWay) return { action: "skip", key: underWay.effect.id };
  const plan: CallPlan =
    kind === "pure"
      ? { action: "run", key: newKey }
      : planRepeat(session, part, call, kind, { newKey, earlier });
  if (plan.action === "replay" || isDecided(part) || known.length === 0) return plan;
  // To the model, a task is under way until its result is reported. Another run would overwrite that result (W3).
  const unread = inboxItems(session.head, "result").map(
    ({ waitId }) => session.records.waits.get(waitId)?.task?.effectId,
  );
  const key = known.find(
    ({ effect: { id, status } }) => status !== "running" && unread.includes(id),
  )?.effect.id;
  return key === undefined ? plan : { action: "skip", key };
}

function isDecided({ approval }: ToolPart): boolean {
  return approval !== undefined && "decidedBy" in approval;
}

/** The plan for an effect or a repeatable call that is not under way. */
function planRepeat(
  session: SessionData,
  part: ToolPart,
  call: Signatures,
  kind: Report<"call">["kind"],
  { newKey, earlier }: ReturnType<typeof earlierCalls>,
): CallPlan {
  const isAvailable = (record: EffectRecord): boolean => !isUsedByAnother(session, record, part);
  // A part names an effect already if it was announced before, or if its approval warned of one.
  const named = part.effectId ? effectRecord(session, part.effectId) : undefined;
  const isApproved = isDecided(part);
  const own = named && isAvailable(named) ? named : undefined;
  const next = own ?? earlier.find(isAvailable);
  const unknownId = session.records.effects.unknown(call)[0]?.id;
  const planFor = (action: CallPlan["action"], record?: EffectRecord): CallPlan => ({
    action,
    key: record?.effect.id ?? newKey,
  });

  // A repeatable call always runs. Only its key has to be chosen (E12).
  if (kind === "repeatable") {
    const isKnown = own || next?.effect.status === "done" || unknownId === undefined;
    return isKnown ? planFor("run", next) : { action: "run", key: unknownId };
  }

  // A person has knowingly approved a second run.
  const wasWarnedOfSecondRun = part.approval?.requestReason?.startsWith(REPEAT_WARNINGS.secondTime);
  if (named?.effect.status === "done" && isApproved && wasWarnedOfSecondRun)
    return planFor("run", named);

  // The model has read a stored result and asks again. That runs if something has changed since (E11).
  const replayed = own ? undefined : lastReplay(session, earlier);
  const mayRerun = replayed?.isRead && unknownId === undefined && hasChanged(session, earlier);
  if (replayed && mayRerun) return planFor("run", replayed.record);
  if (next?.effect.status === "done") return planFor("replay", next);
  // An effect that may have happened runs again only if a person approves (E6).
  if (own) return planFor(own.effect.status === "unknown" && !isApproved ? "confirm" : "run", own);
  if (unknownId !== undefined) return { action: "confirm", key: unknownId };
  return replayed ? planFor("confirm", replayed.record) : planFor("run", next);
}

/**
 * The earlier effects of this call for the open turn's input, and the key for a new one. Failed effects come
 * last, because matching one runs it again.
 */
function earlierCalls(
  session: SessionData,
  call: Signatures,
): { newKey: string; earlier: EffectRecord[] } {
  const { inputId } = openTurnUse(session);
  const stem = keyStem(session, inputId, call);
  const rows = session.records.effects.ofCallInInput(inputId, call, stem);
  const ordered = [
    ...rows.filter(({ status }) => status !== "failed"),
    ...completedLate(session, inputId, call),
    ...rows.filter(({ status }) => status === "failed"),
  ];
  const earlier = ordered.map(({ id }) => effectRecord(session, id));
  return { newKey: `${stem}-${rows.length + 1}`, earlier };
}

/** The effects of this call among the tasks in the background, which `memory.pending` lists. */
function backgroundEffectsOf(session: SessionData, call: Signatures): EffectRecord[] {
  const ids = session.head.memory.pending?.flatMap(({ effectId }) => effectId ?? []) ?? [];
  return session.records.effects.ofCall(ids, call).map(({ id }) => effectRecord(session, id));
}

/**
 * Effects of this call that turned out `done` after the input was sent. Its sender could not have known, so
 * the input is not a request to do them again (E6).
 */
function completedLate(session: SessionData, inputId: string, call: Signatures): EffectRow[] {
  const { head, records } = session;
  if (!head.lateCompletions) return [];
  const sent = mustExist(records.entries.find(inputId), "an input");
  const ids = head.lateCompletions.flatMap(({ id, position }) => (position >= sent ? id : []));
  return records.effects.ofCall(ids, call).filter(({ status }) => status === "done");
}

/**
 * Whether another call of this attempt has the effect. The same call made twice in one attempt is two
 * effects. A failed or unknown effect stays free, because asking for it again is a retry.
 */
function isUsedByAnother(session: SessionData, record: EffectRecord, part: ToolPart): boolean {
  const { messageId, effect } = record;
  const isOwnReply =
    messageId === session.draft?.id ||
    openTurn(session).attempt.earlierMessageIds?.includes(messageId);
  if (!isOwnReply || record.toolCallId === part.toolCallId) return false;
  // If the prompt no longer shows the earlier call, the model is not knowingly asking for a second one (E11).
  return (
    effect.status === "running" ||
    (effect.status === "done" && !isCallCut(session, messageId, effect.id))
  );
}

/**
 * The effect that this attempt last replayed for the call, unless the call has run since. `isRead` is true if
 * the replay was in an earlier step, so the model has read the note that came with it.
 */
function lastReplay(
  { draft }: SessionData,
  earlier: EffectRecord[],
): { record: EffectRecord; isRead: boolean } | undefined {
  const parts = earlier.length > 0 ? (draft?.parts ?? []) : [];
  const byId = new Map(earlier.map((record) => [record.effect.id, record]));
  const at = parts.findLastIndex(
    (part) =>
      isToolPart(part) &&
      byId.has(part.effectId ?? "") &&
      (part.replayed === true || part.state === "output-available"),
  );
  const part = parts[at] as ToolPart | undefined;
  const record = part?.replayed && byId.get(part.effectId ?? "");
  if (!part || !record || record.effect.status !== "done") return undefined;
  // If the runner marks no steps, a reported result counts as read.
  const step = currentStep(parts);
  return { record, isRead: step > 0 ? at < step : isSettled(part) };
}

/** Whether another effect has run, or the state or a file differs, since this call was last done. */
function hasChanged(session: SessionData, earlier: EffectRecord[]): boolean {
  const marks = earlier.flatMap(({ doneAt }) => doneAt ?? []);
  // An effect from before format 3 has no `doneAt`, and `counts.effects` started after it.
  if (session.head.counts.effects > Math.max(0, ...marks.map(({ effects }) => effects)))
    return true;
  // A regeneration passes through the state that each of the earlier runs left.
  const state = memoryFingerprint(session, currentState(session));
  return marks.length > 0 && marks.every((mark) => mark.state !== state);
}

/** What a person must know before they decide on this call, and the effect that it is about. */
export function repeatWarning(
  session: SessionData,
  part: ToolPart,
  call: Signatures,
  isAnnounced: boolean,
): { record: EffectRecord; text: string } | undefined {
  const { action, key } = planCall(session, part, call, "effect");
  const record = session.records.effects.get(key);
  const { status, repeatable } = record?.effect ?? {};
  if (record && status === "unknown") return { record, text: REPEAT_WARNINGS.unknown };
  if (!record || status !== "done" || repeatable) return undefined;
  // The session cannot stop a call that is not announced, so such a call would run again.
  const isReplayed = action === "replay" && isAnnounced;
  return { record, text: isReplayed ? REPEAT_WARNINGS.replay : REPEAT_WARNINGS.secondTime };
}
