import { denialChunks, pendingApprovalOf, type ToolPart } from "../fold/tool-parts.ts";
import { missing, refuse } from "../protocol/errors.ts";
import type { Empty } from "../protocol/types.ts";
import type { Actor } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { emitOutput, userOfWait } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import { type Decision, isOpen, isTask, type Wait } from "../session/waits.ts";
import { withdrawBackgroundWait } from "./background.ts";
import { expireTask } from "./task-results.ts";
import { WAIT_POLICIES } from "./wait-policies.ts";
import {
  answerWait,
  findOpenWait,
  hasRecentCall,
  mayAnswerWait,
  partOfWait,
  syncWaits,
} from "./waits.ts";

/** A decision carries no arguments, so the call runs with the arguments that were stored (E4). */
export function approve(
  change: Change,
  { approvalId, approved, reason }: { approvalId: string; approved: boolean; reason?: string },
  { user, role }: Actor,
): Empty {
  const wait = requireOpenApproval(change, approvalId);
  if (!mayAnswerWait(change, wait, user) || (wait.childWaitId && role === "customer"))
    refuse("forbidden", "You may not decide this approval.");
  decide(change, wait, { approved, reason, decidedBy: user.id });
  return {};
}

export function withdrawApproval(
  change: Change,
  { approvalId }: { approvalId: string },
  { user }: Actor,
): Empty {
  const wait = requireOpenApproval(change, approvalId);
  if (userOfWait(change, wait).id !== user.id) {
    refuse("forbidden", "Only whoever asked may withdraw an approval.");
  }
  if (wait.status === "background" && !wait.childWaitId) withdrawBackgroundWait(change, wait);
  else decide(change, wait, { approved: false, reason: "It was withdrawn by whoever asked." });
  return {};
}

/** For a wait's deadline job. The wait may have closed after that job started. */
export function expireWait(change: Change, waitId: string): void {
  const wait = change.head.life === "live" ? change.records.waits.get(waitId) : undefined;
  if (!wait || !isOpen(wait) || WAIT_POLICIES[wait.kind].deadline(change, wait) === null) return;
  if (isTask(wait)) expireTask(change, wait);
  else decide(change, wait, { approved: false, reason: "Nobody decided in time." });
}

export function decide(change: Change, wait: Wait, decision: Decision): void {
  if (wait.status === "blocking") emitDecision(change, partOfWait(change, wait), decision);
  answerWait(change, wait, decision);
  // An approved call of a client's tool now waits for its result.
  if (wait.status === "blocking") syncWaits(change);
}

/** Writes a decision into the draft's call that asked for it. */
export function emitDecision(change: Change, part: ToolPart, decision: Decision): void {
  const { approved, reason, decidedBy } = decision;
  const approvalId = mustExist(part.approval, "an approval").id;
  const response = { type: "tool-approval-response", approvalId, approved, reason } as const;
  emitOutput(change, approved ? [response] : denialChunks(part, reason));
  if (decidedBy !== undefined) change.emit({ type: "approval-decided", approvalId, decidedBy });
}

function requireOpenApproval(session: SessionData, approvalId: string): Wait {
  const wait = findOpenWait(session, "approval", approvalId);
  if (wait) return wait;
  const matches = (part: ToolPart): boolean =>
    (part.approval?.id ?? pendingApprovalOf(part)) === approvalId;
  if (hasRecentCall(session, matches)) refuse("conflict", "That approval is no longer open.");
  return missing("approval");
}
