import { callSignature, fingerprint } from "../protocol/fingerprint.ts";
import type { CallVerdict, Report } from "../protocol/reports.ts";
import type { Change, SessionData } from "../session/change.ts";
import { type EffectRecord, type EffectUse, stored } from "../session/records.ts";
import { redoStateChange } from "../session/state-change.ts";
import { isSettled, type ToolPart } from "../view/tool-parts.ts";
import { effectRecord, NOT_REPEATED, putEffect, repeatedEffect } from "./effects.ts";
import { currentState, setState, stateRefusal } from "./memory.ts";
import { emitOutput, findCall, openTurn, turnRecord } from "./open-turn.ts";
import { appendChunks } from "./output.ts";
import { dropUnstartedEffects } from "./unasked-calls.ts";

const KEPT_RUNS = 10;

const STATE_KEPT =
  "This call had been made before, so it did not run again, and this is its stored result. " +
  "Any change that it made to the session's state then has not been made again.";

/** E1. Stores a call that the runner is about to make, and says whether it may. */
export function announceCall(
  change: Change,
  call: Report<"call">,
  token: string | null,
): CallVerdict {
  const verdict = verdictOn(change, call, token);
  if (verdict.verdict === "run") openTurn(change).attempt.runningCalls.push(call.toolCallId);
  return verdict;
}

function verdictOn(change: Change, call: Report<"call">, token: string | null): CallVerdict {
  const part = storeCall(change, call);
  const { id: turnId } = openTurn(change);
  const use = { turnId, inputId: turnRecord(change, turnId).turn.inputId };
  const { key, earlier } = nextOccurrence(change, call, use);
  if (part.state === "approval-requested") {
    return { verdict: "blocked", key: part.effectId ?? key, approvalId: part.approval.id };
  }
  if (isSettled(part) || part.approval?.approved === false) {
    return { verdict: "blocked", key: part.effectId ?? key };
  }
  if (call.kind === "pure") return { verdict: "run", key };

  // A part names an effect already if it was announced before, or was approved as its repeat.
  const named = part.effectId ? effectRecord(change, part.effectId) : undefined;
  const own = named && !isTaken(change, named, call) ? named : undefined;
  const known = own ?? earlier;
  if (known?.effect.status === "done") return giveStoredResult(change, known, part, use);
  const record = own ?? repeatedEffect(change, part) ?? earlier;
  const byPerson = part.approval !== undefined && "decidedBy" in part.approval;
  const mayRepeat = call.kind === "repeatable" || (own && byPerson);
  if (record?.effect.status === "unknown" && !mayRepeat) {
    return holdBack(change, record, part, record.effect.turnId !== turnId && !byPerson);
  }

  const { epoch, toolCallId, toolName: tool, input, kind } = call;
  const run = { epoch, toolCallId, runner: fingerprint(token), repeatable: kind === "repeatable" };
  const status = record?.effect.status;
  const started: EffectRecord = {
    effect: { id: record?.effect.id ?? key, turnId, tool, input, status: "running" },
    messageId: stored(change.draft, "the draft").id,
    toolCallId,
    uses: withUse(record?.uses ?? [], use),
    runs: [...(record?.runs ?? []), run].slice(-KEPT_RUNS),
    doubted: status === "unknown" || (status === "running" && record?.doubted) || undefined,
  };
  putEffect(change, started, part);
  return { verdict: "run", key: started.effect.id };
}

/** The call's part in the draft. `execute` can be called before the model's chunk has arrived. */
function storeCall(change: Change, { toolCallId, toolName, input }: Report<"call">): ToolPart {
  const { announced } = openTurn(change).attempt.tools;
  if (!announced.includes(toolName)) {
    announced.push(toolName);
    dropUnstartedEffects(change, toolName);
  }
  const known = findCall(change, toolCallId);
  if (!known || known.state === "input-streaming") {
    appendChunks(change, [{ type: "tool-input-available", toolCallId, toolName, input }]);
  }
  return stored(findCall(change, toolCallId), "the call");
}

/**
 * E7. Every attempt and regeneration that answers one input meets the same keys, in order. `key` is
 * the one to use if there is no `earlier` effect left to meet.
 */
function nextOccurrence(
  session: SessionData,
  call: Report<"call">,
  { inputId }: EffectUse,
): { key: string; earlier: EffectRecord | undefined } {
  const signature = callSignature(call.toolName, call.input);
  const rows = session.records.effects.ofInputs([inputId], signature);
  const key = `${fingerprint([session.head.log, inputId, signature]).slice(0, 32)}-${rows.length + 1}`;
  for (const { id } of rows) {
    const earlier = effectRecord(session, id);
    if (!isTaken(session, earlier, call)) return { key, earlier };
  }
  return { key, earlier: undefined };
}

/**
 * The same call made twice in one attempt is two effects. A failed or unknown call takes no key:
 * asking again is a retry. So is an announcement that is repeated because its answer was lost.
 */
function isTaken({ draft }: SessionData, record: EffectRecord, call: Report<"call">): boolean {
  const { status } = record.effect;
  const isAnothers = record.messageId === draft?.id && record.toolCallId !== call.toolCallId;
  return isAnothers && (status === "running" || status === "done");
}

/** E6. The call waits for a person if it `mayAsk`. Otherwise it ends here, and the model reads why. */
function holdBack(
  change: Change,
  record: EffectRecord,
  part: ToolPart,
  mayAsk: boolean,
): CallVerdict {
  const { toolCallId } = part;
  const key = record.effect.id;
  if (mayAsk) {
    const approvalId = change.newId();
    appendChunks(change, [{ type: "tool-approval-request", toolCallId, approvalId }]);
    return { verdict: "blocked", key, approvalId };
  }
  putEffect(change, record, part);
  emitOutput(change, [{ type: "tool-output-error", toolCallId, errorText: NOT_REPEATED }]);
  return { verdict: "blocked", key };
}

/** E7. A turn that meets the effect for the first time lacks its change of state. */
function giveStoredResult(
  change: Change,
  record: EffectRecord,
  part: ToolPart,
  use: EffectUse,
): CallVerdict {
  const { stateChange, uses } = record;
  const last = uses.at(-1);
  // An approved repeat can meet an effect that was settled meanwhile. It is then this request's.
  const turnId = last?.inputId === use.inputId ? record.effect.turnId : use.turnId;
  const effect = { ...record.effect, turnId };
  let stateKept = last?.turnId === use.turnId ? last.stateKept : undefined;
  if (stateChange && last?.turnId !== use.turnId) {
    const state = redoStateChange(stateChange, currentState(change));
    if (state === undefined || stateRefusal(change, state)) stateKept = true;
    else setState(change, state);
  }
  const holder = { messageId: stored(change.draft, "the draft").id, toolCallId: part.toolCallId };
  putEffect(
    change,
    { ...record, ...holder, effect, uses: withUse(uses, { ...use, stateKept }) },
    part,
  );
  return {
    verdict: "done",
    key: effect.id,
    output: effect.output ?? null,
    ...(stateChange && { state: currentState(change) }),
    ...(stateKept && { note: STATE_KEPT }),
  };
}

function withUse(uses: EffectUse[], use: EffectUse): EffectUse[] {
  return [...uses.filter(({ turnId }) => turnId !== use.turnId), use];
}
