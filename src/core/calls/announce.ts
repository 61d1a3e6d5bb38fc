import { patched } from "../fold/fold-part.ts";
import { isNested, isSettled, type ToolPart, toolCallOf } from "../fold/tool-parts.ts";
import { fingerprint, type Signatures, signaturesOf } from "../protocol/fingerprint.ts";
import type { CallVerdict, Report } from "../protocol/reports.ts";
import type { Change } from "../session/change.ts";
import { emitOutput, findCall, openTurn } from "../session/open-turn.ts";
import { type EffectRecord, mustExist } from "../session/records.ts";
import { effectRecord, openTurnUse, putEffect, withUse } from "./ledger.ts";
import { countConsecutiveCall } from "./loops.ts";
import { type CallPlan, planCall } from "./repeats.ts";
import { replay } from "./replays.ts";
import { appendChunks } from "./reply-chunks.ts";
import { dropUnstartedEffects } from "./unannounced.ts";
import { NOT_DONE_AGAIN, NOT_REPEATED, TOO_MANY_REPEATS, UNDER_WAY } from "./wording.ts";

const KEPT_RUNS = 10;

/**
 * Stores a call that the runner is about to make, and says whether it may run (E1). In a child session,
 * `rootPlan` is the root's decision.
 */
export function announceCall(
  change: Change,
  call: Report<"call">,
  token: string | null,
  rootPlan?: CallPlan,
): CallVerdict {
  const verdict = verdictOn(change, call, token, rootPlan);
  if (verdict.verdict === "run") openTurn(change).run.runningCalls.push(call.toolCallId);
  return verdict;
}

function verdictOn(
  change: Change,
  call: Report<"call">,
  token: string | null,
  rootPlan?: CallPlan,
): CallVerdict {
  const part = storeCall(change, call);
  const rawInput = part.approval?.inputSchemaInput ?? call.rawInput;
  const signatures = signaturesOf(call.toolName, call.input, rawInput);
  const plan = rootPlan ?? planCall(change, part, signatures, call.kind);
  const key = part.effectId ?? plan.key;
  if (part.state === "approval-requested") {
    return { verdict: "blocked", key, approvalId: part.approval.id };
  }
  if (isSettled(part) || part.approval?.approved === false) return { verdict: "blocked", key };
  switch (plan.action) {
    case "run":
      // A runner resends a report whose answer was lost, so a call that is already running is not counted
      // again.
      if (
        !openTurn(change).run.runningCalls.includes(call.toolCallId) &&
        !countConsecutiveCall(change, call)
      ) {
        emitOutput(change, [
          { type: "tool-output-error", toolCallId: call.toolCallId, errorText: TOO_MANY_REPEATS },
        ]);
        return { verdict: "blocked", key };
      }
      if (call.kind !== "pure") startEffect(change, { call, part, signatures, token }, plan.key);
      return { verdict: "run", key: plan.key };
    case "replay":
      return replay(change, effectRecord(change, plan.key), part);
    case "skip":
      emitOutput(change, [
        { type: "tool-output-available", toolCallId: call.toolCallId, output: UNDER_WAY },
      ]);
      return { verdict: "blocked", key };
    case "confirm":
      return confirmRepeat(change, effectRecord(change, plan.key), part, rawInput);
  }
}

/** The call's part in the draft. `execute` can be called before the model's chunk has arrived. */
export function storeCall(change: Change, call: Report<"call">): ToolPart {
  const { toolCallId, toolName, input, parentToolCallId } = call;
  const { announced } = openTurn(change).attempt.tools;
  if (!announced.includes(toolName)) {
    announced.push(toolName);
    dropUnstartedEffects(change, toolName);
  }
  const known = findCall(change, toolCallId);
  if (!known || known.state === "input-streaming") {
    const nested = parentToolCallId && { providerMetadata: { stet: { parentToolCallId } } };
    appendChunks(change, [
      { type: "tool-input-available", toolCallId, toolName, input, ...nested },
    ]);
  }
  return mustExist(findCall(change, toolCallId), "the call");
}

/**
 * A pure call has no effect record. If it defers or delegates, it gets a repeatable one to store its result.
 * Returns null if the same call has started elsewhere since this one was announced.
 */
export function recordPureCall(
  change: Change,
  part: ToolPart,
  epoch: number,
  token: string | null,
): EffectRecord | null {
  const call = { type: "call", epoch, ...toolCallOf(part), kind: "repeatable" } as const;
  const signatures = signaturesOf(call.toolName, call.input, undefined);
  const { action, key } = planCall(change, part, signatures, call.kind);
  if (action === "skip") return null;
  startEffect(change, { call, part, signatures, token }, key);
  return effectRecord(change, key);
}

interface Announcement {
  call: Report<"call">;
  part: ToolPart;
  signatures: Signatures;
  /** The runner's token, or null inside the object. */
  token: string | null;
}

/** Records the effect with this key as running. It may have run before. */
function startEffect(change: Change, announcement: Announcement, key: string): void {
  const { call, part, signatures, token } = announcement;
  const { epoch, toolCallId, toolName: tool, input, kind } = call;
  const use = openTurnUse(change);
  const earlier = change.records.effects.get(key);
  const status = earlier?.effect.status;
  const repeatable = kind === "repeatable" || undefined;
  const run = { epoch, toolCallId, runner: fingerprint(token) };
  change.head.counts.effects++;
  const record: EffectRecord = {
    effect: patched(
      { id: key, turnId: use.turnId, tool, input, status: "running" },
      { repeatable, times: earlier?.effect.times },
    ),
    messageId: mustExist(change.draft, "the draft").id,
    toolCallId,
    uses: withUse(earlier?.uses ?? [], use),
    runs: [...(earlier?.runs ?? []), run].slice(-KEPT_RUNS),
    doubted: status === "unknown" || (status === "running" && earlier?.doubted) || undefined,
    rawSignature: signatures.raw,
    failedBy: status === "done" ? undefined : (earlier?.effect.settledBy ?? earlier?.failedBy),
    outputForModel: earlier?.outputForModel,
    stateChange: earlier?.stateChange,
    fileChanges: earlier?.fileChanges,
    firstResult: earlier && firstResultOf(change, earlier),
  };
  putEffect(change, record, part);
}

/**
 * The result of an effect's first successful run. A rerun is compared with it, and falls back to it on
 * failure.
 */
function firstResultOf({ records }: Change, record: EffectRecord): EffectRecord["firstResult"] {
  const { effect, stateChange, uses, firstResult } = record;
  if (effect.status !== "done" && !firstResult) return undefined;
  const isRemembered = !records.effects.forgotten().some(({ id }) => id === effect.id);
  const wasApplied = firstResult?.isInState ?? (!!stateChange && !uses.at(-1)?.stateKept);
  return { output: (firstResult ?? effect).output, isInState: isRemembered && wasApplied };
}

/**
 * Asks a person whether the call may repeat this effect (E6, E11). The call is refused instead in three
 * cases: a person has already decided on it, it is a nested call that no run could resume, or this same turn
 * left the effect unknown.
 */
function confirmRepeat(
  change: Change,
  record: EffectRecord,
  part: ToolPart,
  inputSchemaInput: unknown,
): CallVerdict {
  const { toolCallId, approval } = part;
  const { id: key, status, turnId } = record.effect;
  const isOwnUnknown = status === "unknown" && turnId === openTurn(change).id;
  if (isOwnUnknown || isNested(part) || (approval && "decidedBy" in approval)) {
    const errorText = status === "unknown" ? NOT_REPEATED : NOT_DONE_AGAIN;
    if (status === "unknown") putEffect(change, record, part);
    emitOutput(change, [{ type: "tool-output-error", toolCallId, errorText }]);
    return { verdict: "blocked", key };
  }
  // The AI SDK parses `inputSchemaInput` again before it runs the approved call.
  const approvalId = change.newId();
  const request = { type: "tool-approval-request", toolCallId, approvalId } as const;
  appendChunks(change, [patched(request, { inputSchemaInput })]);
  return { verdict: "blocked", key, approvalId };
}
