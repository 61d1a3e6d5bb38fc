import { fingerprint, type Signatures, signaturesOf } from "../protocol/fingerprint.ts";
import type { CallVerdict, Report } from "../protocol/reports.ts";
import type { Change, SessionData } from "../session/change.ts";
import { type EffectRecord, type EffectRow, type EffectUse, stored } from "../session/records.ts";
import { redoStateChange } from "../session/state-change.ts";
import { patched } from "../view/fold-part.ts";
import { isSettled, type ToolPart } from "../view/tool-parts.ts";
import { effectRecord, keyStem, NOT_REPEATED, putEffect, repeatedEffect } from "./effects.ts";
import { currentState, setState, stateRefusal } from "./memory.ts";
import { emitOutput, findCall, openTurn, turnRecord } from "./open-turn.ts";
import { appendChunks } from "./output.ts";
import { dropUnstartedEffects } from "./unasked-calls.ts";

const KEPT_RUNS = 10;

const STATE_KEPT =
  "This call had been made before, so it did not run again, and this is its stored result. " +
  "Any change that it made to the session's state then has not been made again.";

const NO_RESULT =
  "This call had been made before, so it did not run again. A person has confirmed that it was " +
  "done, but its result is not known.";

const ERASED_RESULT =
  "This call had been made before, so it did not run again. It was done, but its result has been " +
  "erased.";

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
  const rawInput = part.approval?.inputSchemaInput ?? call.rawInput;
  const signatures = signaturesOf(call.toolName, call.input, rawInput);
  const { key, earlier } = nextOccurrence(change, call, signatures, use);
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
  const record = own ?? repeatedEffect(change, signatures) ?? earlier;
  const byPerson = part.approval !== undefined && "decidedBy" in part.approval;
  const mayRepeat = call.kind === "repeatable" || (own && byPerson);
  if (record?.effect.status === "unknown" && !mayRepeat) {
    const mayAsk = record.effect.turnId !== turnId && !byPerson;
    return mayAsk
      ? askToRepeat(change, record, part, rawInput)
      : refuseRepeat(change, record, part);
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
    rawSignature: signatures.raw,
    failedBy: record?.effect.settledBy ?? record?.failedBy,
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
 * the one to use if there is no `earlier` effect left to meet. One that stands is met before one that
 * failed, which would run again.
 */
function nextOccurrence(
  session: SessionData,
  call: Report<"call">,
  signatures: Signatures,
  { inputId }: EffectUse,
): { key: string; earlier: EffectRecord | undefined } {
  const { records } = session;
  const stem = keyStem(session, inputId, signatures);
  const signed = new Set(records.effects.ofInputs([inputId], signatures).map(({ id }) => id));
  // D1. An erased call has lost its signature, and is known by its key.
  const rows = records.effects
    .ofInputs([inputId])
    .filter(({ id }) => signed.has(id) || id.startsWith(stem));
  const key = `${stem}-${rows.length + 1}`;
  const candidates = [
    ...rows.filter(({ status }) => status !== "failed"),
    ...doneSince(session, inputId, signatures),
    ...rows.filter(({ status }) => status === "failed"),
  ];
  for (const { id } of candidates) {
    const earlier = effectRecord(session, id);
    if (!isTaken(session, earlier, call)) return { key, earlier };
  }
  return { key, earlier: undefined };
}

/** E6. Whoever sent this input could not know that these were done, so it does not ask for another. */
function doneSince({ head, records }: SessionData, inputId: string, call: Signatures): EffectRow[] {
  if (!head.doneLate) return [];
  const sent = stored(records.entries.find(inputId), "an input");
  const ids = head.doneLate.flatMap(({ id, position }) => (position >= sent ? id : []));
  return records.effects.ofCall(ids, call).filter(({ status }) => status === "done");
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

/** E6. The AI SDK parses `inputSchemaInput` again before it runs the approved call. */
function askToRepeat(
  change: Change,
  { effect }: EffectRecord,
  { toolCallId }: ToolPart,
  inputSchemaInput: unknown,
): CallVerdict {
  const approvalId = change.newId();
  const request = { type: "tool-approval-request", toolCallId, approvalId } as const;
  appendChunks(change, [patched(request, { inputSchemaInput })]);
  return { verdict: "blocked", key: effect.id, approvalId };
}

/** E6. The call ends here, and the model reads why. */
function refuseRepeat(change: Change, record: EffectRecord, part: ToolPart): CallVerdict {
  const { toolCallId } = part;
  putEffect(change, record, part);
  emitOutput(change, [{ type: "tool-output-error", toolCallId, errorText: NOT_REPEATED }]);
  return { verdict: "blocked", key: record.effect.id };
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
    ...(effect.settledBy !== undefined && effect.output === undefined && { note: NO_RESULT }),
    ...(stateKept && { note: STATE_KEPT }),
    ...(record.signature !== undefined && effect.output === undefined && { note: ERASED_RESULT }),
  };
}

function withUse(uses: EffectUse[], use: EffectUse): EffectUse[] {
  return [...uses.filter(({ turnId }) => turnId !== use.turnId), use];
}
