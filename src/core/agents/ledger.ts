import { storeCall } from "../calls/announce.ts";
import { storeLateOutcome } from "../calls/effect-notes.ts";
import {
  putEffect,
  signaturesOfPart,
  unlessErased,
  withCompletionMark,
  withStatus,
  withUse,
} from "../calls/ledger.ts";
import { planCall } from "../calls/repeats.ts";
import { patched } from "../fold/fold-part.ts";
import { isSettled, isToolPart, toolCallOf } from "../fold/tool-parts.ts";
import { currentState } from "../memory/state.ts";
import type { Report } from "../protocol/reports.ts";
import type { Effect, Message, Part } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import { openTurn, turnRecord } from "../session/open-turn.ts";
import { type EffectRecord, mustExist } from "../session/records.ts";
import type { OpenTurn } from "../session/turn.ts";
import { type ChildWait, isOpen } from "../session/waits.ts";
import { pick } from "../view/outside.ts";
import type { CallQuestion, ChildReport, Clearance } from "./messages.ts";

// A tree of sessions has one ledger, the root's (G3). A child asks the root before each effect, and keeps a
// copy of the effects that it uses. Its reports carry their outcomes up through each parent's copy.

/** In a child: stores a call, and gives what the root must be asked about it. Null if the call cannot run anyway. */
export function questionAbout(change: Change, call: Report<"call">): CallQuestion | null {
  const part = storeCall(change, call);
  if (isSettled(part) || part.state === "approval-requested" || part.approval?.approved === false)
    return null;
  const { id: messageId, parts } = mustExist(change.draft, "the draft");
  const outline = parts.flatMap((other): Part[] => {
    if (!isToolPart(other)) return other.type === "step-start" ? [{ type: other.type }] : [];
    const isSameTool = toolCallOf(other).toolName === call.toolName;
    return isSameTool
      ? [pick(other, "type", "toolCallId", "state", "effectId", "replayed") as Part]
      : [];
  });
  return {
    about: "call",
    sessionId: change.head.id,
    call,
    part,
    messageId,
    earlierMessageIds: openTurn(change).attempt.earlierMessageIds ?? [],
    parts: outline.filter(
      ({ type }, at) => type !== "step-start" || outline[at + 1]?.type !== type,
    ),
  };
}

/** In the root: decides on a child's call by the rules for its own, and records the effect before it runs. */
export function decideChildCall(change: Change, waitId: string, question: CallQuestion): Clearance {
  const { call, messageId, earlierMessageIds, parts, sessionId } = question;
  // A question can arrive twice, so its effect keeps the call's id. Some providers reuse ids, so those are counted.
  const sameId = parts.filter((other) => isToolPart(other) && other.toolCallId === call.toolCallId);
  const toolCallId = `${call.toolCallId}#${sameId.length}`;
  const part = { ...question.part, toolCallId };
  const wait = change.records.waits.get(waitId) as ChildWait;
  // The rules read the open turn and its draft. Here those are the root's turn, and the child's reply.
  const turn = { id: wait.turnId, attempt: { earlierMessageIds } } as OpenTurn;
  const asChild: SessionData = {
    ...change,
    head: { ...change.head, turn },
    draft: { id: messageId, parts } as Message,
  };
  const signatures = signaturesOfPart({ ...part, input: call.input }, call.rawInput);
  const isKnown =
    part.effectId !== undefined && change.records.effects.get(part.effectId) !== undefined;
  const plan = planCall(
    asChild,
    isKnown ? part : patched(part, { effectId: undefined }),
    signatures,
    call.kind,
  );
  const earlier = change.records.effects.get(plan.key);
  const isAskedAgain = earlier?.messageId === messageId && earlier.toolCallId === toolCallId;
  // The call has ended since, so nobody waits for this answer.
  if (isAskedAgain && plan.action === "run" && earlier.effect.status !== "running")
    return { action: "skip", key: plan.key };
  const holder = { messageId, toolCallId, uses: usesWith(change, wait, earlier) };
  if (plan.action === "replay" && earlier)
    putEffect(change, { ...earlier, ...holder }, undefined, { remembered: true });
  if (plan.action === "run") {
    const status = earlier?.effect.status;
    const effect: Effect = {
      id: plan.key,
      turnId: wait.turnId,
      tool: call.toolName,
      input: call.input,
      status: "running",
      sessionId,
    };
    change.head.counts.effects++;
    const record: EffectRecord = {
      effect: patched(effect, {
        repeatable: call.kind === "repeatable" || undefined,
        times: earlier?.effect.times,
      }),
      ...holder,
      waitId,
      runs: [{ epoch: call.epoch, toolCallId: call.toolCallId, runner: sessionId }],
      doubted: status === "unknown" || (status === "running" && earlier?.doubted) || undefined,
      rawSignature: signatures.raw,
      firstResult:
        status === "done"
          ? { output: earlier?.effect.output, isInState: false }
          : earlier?.firstResult,
    };
    putEffect(change, record, undefined, { remembered: true });
  }
  // If the question was sent twice, the running effect is the one that the first copy started.
  return { ...plan, effect: earlier?.effect.status === "running" ? undefined : earlier?.effect };
}

/** In a child: makes its copy of an effect agree with the root's, before the call is announced. */
export function copyEffect({ records }: Change, { effect }: Clearance): void {
  if (!effect) return;
  const own = records.effects.get(effect.id);
  const blank = { messageId: "", toolCallId: "", uses: [], runs: [] };
  records.effects.put({
    ...(own ?? blank),
    effect: { ...effect, turnId: own?.effect.turnId ?? effect.turnId },
  });
}

/** In a parent: takes the outcomes that a child reports. */
export function takeEffects(change: Change, wait: ChildWait, report: ChildReport): void {
  const { records } = change;
  const { sessionId } = wait.task.child;
  for (const { effect, rawSignature, outputForModel } of report.effects) {
    const known = records.effects.get(effect.id);
    const { status } = effect;
    if (known && !change.head.parent) {
      const converted = unlessErased(known, outputForModel) ?? known.outputForModel;
      storeOutcomeInRoot(change, wait, { ...known, outputForModel: converted }, effect);
      continue;
    }
    // Either this is a parent's copy on the way to the root, or the call ran without being announced.
    const isCutOff = status === "running" && !isOpen(wait);
    const copy = {
      ...effect,
      turnId: wait.turnId,
      sessionId: effect.sessionId ?? sessionId,
      status: isCutOff ? "unknown" : status,
    } as const;
    const record = {
      effect: copy,
      messageId: "",
      toolCallId: "",
      uses: usesWith(change, wait, known),
      runs: [],
      waitId: wait.id,
      rawSignature,
      outputForModel,
    };
    const remembered = isRemembered(change, wait);
    putEffect(change, record, undefined, { remembered });
    // The revert that forgot this child's work could not list the effect (E3).
    if (!remembered) change.head.needsEffectsNote = true;
  }
}

/** Updates the root's record of an effect with the outcome that a child reports. */
function storeOutcomeInRoot(
  change: Change,
  wait: ChildWait,
  record: EffectRecord,
  reported: Effect,
): void {
  const { status } = reported;
  const isRunning = record.effect.status === "running" && record.waitId === wait.id;
  const isUnproven = record.effect.status === "unknown" || record.effect.settledBy !== undefined;
  const output = unlessErased(record, reported.output);
  // The root made this unknown when it cancelled the child. Only the child knew that it was a harmless delegation (G2).
  const isHarmless =
    record.effect.status === "unknown" &&
    status === "failed" &&
    record.runs.length === 0 &&
    record.effect.repeatable;
  if (isRunning && status !== "running") {
    const ended = withStatus(record, status, output);
    putEffect(change, withCompletionMark(change, ended, currentState(change)));
  } else if ((isUnproven && status === "done") || isHarmless) {
    storeLateOutcome(change, withStatus(record, status, output), false);
  }
}

/** Marks as unknown each effect that the root allowed for a child's run which died before it got the answer. */
export function abandonCutOffEffects(
  change: Change,
  wait: ChildWait,
  { epoch, runningEffectIds }: ChildReport,
): void {
  for (const { id } of change.records.effects.running()) {
    const record = runningEffectIds.includes(id) ? undefined : change.records.effects.get(id);
    const run = record?.runs.at(-1);
    if (record && run?.runner === wait.task.child.sessionId && run.epoch < epoch)
      putEffect(change, withStatus({ ...record, toolCallId: "" }, "unknown"));
  }
}

function usesWith(
  session: SessionData,
  { turnId }: ChildWait,
  record: EffectRecord | undefined,
): EffectRecord["uses"] {
  return withUse(record?.uses ?? [], { turnId, inputId: turnRecord(session, turnId).turn.inputId });
}

function isRemembered({ records }: SessionData, { messageId }: ChildWait): boolean {
  const position = records.entries.find(messageId);
  return position === undefined || records.entries.get(position).message?.remembered === true;
}
