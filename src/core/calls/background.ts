import { sum } from "../context/tokens.ts";
import { patched } from "../fold/fold-part.ts";
import type { ToolPart } from "../fold/tool-parts.ts";
import { isSettled, toolCallOf } from "../fold/tool-parts.ts";
import { isSameCall, type Signatures } from "../protocol/fingerprint.ts";
import { jsonBytes } from "../protocol/json.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Chunk, User } from "../protocol/types.ts";
import { mayDecide } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { emitOutput, findCall, openTurn, toolPartsOf, turnRecord } from "../session/open-turn.ts";
import type { ParkedApproval } from "../session/records.ts";
import { stored } from "../session/records.ts";
import { answerInput, endTurn } from "../turns/turns.ts";
import { pick } from "../view/outside.ts";
import { tellForgottenEffects } from "./effect-notes.ts";
import { putEffect, runningEffects, signaturesOfPart } from "./ledger.ts";
import { trackUnaskedCall } from "./unannounced.ts";
import { rememberPending, tellLapsedCalls, tellOutcome } from "./wait-notes.ts";

const PENDING = {
  status: "pending",
  message:
    "This call has not run: it waits for a decision by someone who may give one. You will be " +
    "told when there is one. Do not make it again, and do not say that it is done.",
};

/** Every parked approval, decided or not, oldest first. */
export function parkedApprovals({ head, records }: SessionData): ParkedApproval[] {
  return head.parked.map(({ id }) => stored(records.approvals.get(id), "an approval"));
}

/** What the model gets in place of a result. */
export function pendingResult(toolCallId: string, pendingApprovalId: string): Chunk {
  const providerMetadata = { stet: { pendingApprovalId } };
  return { type: "tool-output-available", toolCallId, output: PENDING, providerMetadata };
}

/** The parked approval for the same tool and input. */
export function parkedTwin(session: SessionData, call: Signatures): ParkedApproval | undefined {
  return parkedApprovals(session).find(({ part }) => isSameCall(signaturesOfPart(part), call));
}

/**
 * O3. Ends the open turn at someone's word. What they could not have denied is parked: an open
 * approval, and one that was given for a call that has yet to start. Nobody's word parks all.
 */
export function interruptTurn(change: Change, by: User | null): void {
  const { phase, attempt } = openTurn(change);
  const started = [
    ...attempt.runningCalls,
    ...runningEffects(change).map(({ toolCallId }) => toolCallId),
  ];
  const room = change.settings.limits.parkedApprovals - change.head.parked.length;
  const asked = toolPartsOf(change)
    .filter(
      (part) =>
        part.state === "approval-requested" ||
        (isApprovedByPerson(part) && !started.includes(part.toolCallId)),
    )
    .filter((part) => !by || !mayDecide(change, { user: by }, toolCallOf(part)))
    .slice(0, room);
  const parts = fittingParts(change, asked);
  for (const part of parts) park(change, part);
  // A reply that only waited for those has said all that it had to.
  const isWhole = phase === "waiting" && parts.length > 0 && toolPartsOf(change).every(isSettled);
  endTurn(change, isWhole ? "completed" : "stopped");
}

/** F5. Every view holds the parked calls. One that would make them too heavy is denied. */
function fittingParts(session: SessionData, parts: ToolPart[]): ToolPart[] {
  if (parts.length === 0) return [];
  let bytes = sum(parkedApprovals(session), ({ part }) => jsonBytes(part));
  return parts.filter((part) => {
    const total = bytes + jsonBytes(part);
    if (total <= FIXED_LIMITS.parkedBytes) bytes = total;
    return bytes === total;
  });
}

export function isApprovedByPerson(part: ToolPart): boolean {
  return (
    part.state === "approval-responded" && part.approval.approved && "decidedBy" in part.approval
  );
}

function park(change: Change, part: ToolPart): void {
  const { id, requestReason, approved, reason, decidedBy } = part.approval as NonNullable<
    ToolPart["approval"]
  > & { decidedBy?: string };
  const { turn, user, metadata } = turnRecord(change, openTurn(change).id);
  const messageId = stored(change.draft, "the draft").id;
  const details = {
    call: toolCallOf(part),
    requestReason,
    messageId,
    askedBy: user.id,
    parkedAt: change.now,
  };
  const decision = approved ? { approved, reason, decidedBy } : undefined;
  change.records.approvals.put({
    id,
    details,
    inputId: turn.inputId,
    part,
    user,
    metadata,
    decision,
  });
  change.head.parked.push({ id, decided: decision !== undefined });
  emitOutput(change, [pendingResult(part.toolCallId, id)]);
  rememberPending(change, { approvalId: id, tool: details.call.toolName });
  if (decision) return;
  change.emit({
    type: "approval-parked",
    approval: { id, canDecide: false, decidedBy: null, parked: details },
  });
}

export function removeParked(change: Change, { id, decision }: ParkedApproval): void {
  change.records.approvals.delete(id);
  change.head.parked = change.head.parked.filter((parked) => parked.id !== id);
  if (!decision) change.emit({ type: "approval-closed", approvalId: id });
}

export function withdrawParked(change: Change, approval: ParkedApproval): void {
  removeParked(change, approval);
  const call = { approvalId: approval.id, tool: approval.details.call.toolName };
  tellOutcome(change, call, "withdrawn", change.head.turn?.id);
}

/** O3. The turn that a decision starts. Its reply begins with the call, under a new id, as decided. */
export function startDecidedTurn(change: Change, decided: ParkedApproval): string {
  const { id: approvalId, details, inputId, part, user, metadata } = decided;
  const { approved, reason, decidedBy } = stored(decided.decision, "a decision");
  const { toolName, input } = details.call;
  const [turnId, toolCallId] = [change.newId(), `call_${change.newId().replaceAll("-", "")}`];
  const before = { ...change.head.memory };
  tellForgottenEffects(change);
  tellLapsedCalls(change, approvalId);
  tellOutcome(change, { approvalId, tool: toolName }, "decided");
  const told = { ...decided, notePosition: change.head.memory.position };
  answerInput(change, { turnId, inputId, before, decided: told }, { user, metadata });

  const { inputSchemaInput, requestReason } = part.approval ?? {};
  const call = {
    toolCallId,
    toolName,
    input,
    ...(part.type === "dynamic-tool" && { dynamic: true }),
  };
  emitOutput(change, [
    { type: "start-step" },
    { type: "tool-input-available", ...call, ...pick(part, "title", "providerExecuted") },
    patched(
      { type: "tool-approval-request", approvalId, toolCallId },
      { inputSchemaInput, reason: requestReason },
    ),
    patched({ type: "tool-approval-response", approvalId, approved }, { reason }),
    ...(approved ? [] : [{ type: "tool-output-denied", toolCallId } as const]),
  ]);
  if (decidedBy !== undefined) change.emit({ type: "approval-decided", approvalId, decidedBy });
  // E6. The person was warned that this call repeats that effect.
  const repeated = part.effectId && change.records.effects.get(part.effectId);
  if (repeated && repeated.effect.turnId !== turnId && !decided.isRedone)
    putEffect(change, repeated, findCall(change, toolCallId));
  if (approved && change.settings.actsUnasked) trackUnaskedCall(change, toolCallId);
  return turnId;
}
