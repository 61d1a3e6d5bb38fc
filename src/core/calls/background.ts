import { sum } from "../context/tokens.ts";
import { patched } from "../fold/fold-part.ts";
import { type ToolPart, toolCallOf } from "../fold/tool-parts.ts";
import { jsonBytes } from "../protocol/json.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Chunk, Outcome, User } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import {
  announcesTool,
  emitOutput,
  findCall,
  openTurn,
  toolPartsOf,
} from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import {
  type Decision,
  isTask,
  RESUMED_CALL_PREFIX,
  type SavedCall,
  type Wait,
} from "../session/waits.ts";
import { parkedApprovalOf } from "../view/read.ts";
import { runningEffects } from "./ledger.ts";
import { blockingTasks, cancelTask } from "./tasks.ts";
import { rememberPending, tellOutcome } from "./wait-notes.ts";
import { WAIT_POLICIES } from "./wait-policies.ts";
import {
  backgroundWaits,
  cancelWait,
  mayAnswerWait,
  newWait,
  openWait,
  partOfWait,
  queueAnsweredWait,
} from "./waits.ts";
import { REPEAT_WARNINGS } from "./wording.ts";

// How a wait outlives its turn (O3, E15). Three words describe such a wait, each for its own reader: its
// status is `background`, users and events call it a "parked" approval, and the model is told that the call
// is "pending".

const PENDING = {
  status: "pending",
  message:
    "This call has not run: it waits for a decision by someone who may give one. You will be " +
    "told when there is one. Do not make it again, and do not say that it is done.",
};

/** What the model gets in place of the result of a call that waits in the background. */
export function pendingResult(toolCallId: string, pendingApprovalId: string): Chunk {
  const providerMetadata = { stet: { pendingApprovalId } };
  return { type: "tool-output-available", toolCallId, output: PENDING, providerMetadata };
}

/**
 * For a send, a stop or a takeover that ends the open turn. Whatever `by` may not decide is kept: an
 * open approval moves to the background, and an approved call that has not started goes to the inbox.
 * If `by` is null, all of them are kept. Returns how many were. The end of the attempt denies the rest.
 */
export function keepWaitsThroughInterrupt(change: Change, by: User | null): number {
  const blocking = change.records.waits.withStatus("blocking");
  const waits = [...blocking, ...approvedCallsNotRunning(change)].filter(
    (wait) =>
      WAIT_POLICIES[wait.kind].onInterrupt === "background" &&
      !(by && mayAnswerWait(change, wait, by)),
  );
  const kept = withinLimits(change, waits);
  for (const wait of kept) moveCallOutOfDraft(change, wait);
  return kept.length;
}

/**
 * Saves each call that a person approved and that is not running, so that it outlives an attempt that
 * completed, failed or crashed (E15).
 *
 * - After a crash, the call goes to the inbox and runs once the session has recovered. Nobody is asked again.
 * - After any other outcome, a person is asked again, because an automatic retry could fail for ever.
 * - If the runner does not announce the tool, the call may have run without the session knowing. A person is
 *   then always asked again, with a warning.
 */
export function saveApprovedCalls(change: Change, outcome: Exclude<Outcome, "stopped">): void {
  for (const wait of approvedCallsNotRunning(change)) {
    const part = mustExist(findCall(change, wait.toolCallId), "an approved call");
    const isKnownUnstarted = announcesTool(change, part);
    if (outcome === "crashed" && isKnownUnstarted)
      moveCallOutOfDraft(change, wait, openTurn(change).id);
    else askAgain(change, part, isKnownUnstarted ? undefined : REPEAT_WARNINGS.unknown);
  }
}

/**
 * The draft's approved calls that the session has not seen start. Each is returned as an answered wait, which
 * is not stored yet.
 */
function approvedCallsNotRunning(change: Change): Wait[] {
  const approved = toolPartsOf(change).flatMap((part) => {
    const decision = decisionIn(part);
    const isApproved = part.state === "approval-responded" && decision?.approved;
    return isApproved && decision.decidedBy !== undefined && !part.replayed
      ? { part, decision }
      : [];
  });
  if (approved.length === 0) return [];
  const effects = [...runningEffects(change), ...blockingTasks(change)].map(
    ({ toolCallId }) => toolCallId,
  );
  const started = new Set([...openTurn(change).run.runningCalls, ...effects]);
  return approved.flatMap(({ part, decision }) => {
    if (started.has(part.toolCallId)) return [];
    const id = mustExist(part.approval, "an approval").id;
    // A call that came from the background still belongs to the reply that first asked for it.
    const isResumed = part.toolCallId.startsWith(RESUMED_CALL_PREFIX);
    const earlier = isResumed ? change.records.waits.get(id) : undefined;
    const wait = earlier ?? newWait(change, "approval", id, part);
    return { ...wait, toolCallId: part.toolCallId, status: "answered", decision };
  });
}

function decisionIn({ approval }: ToolPart): Decision | undefined {
  const { approved, reason, decidedBy } = (approval ?? {}) as Partial<Decision>;
  return approved === undefined ? undefined : { approved, reason, decidedBy };
}

/** Opens a new approval for the same call, in the background. */
function askAgain(change: Change, part: ToolPart, warning: string | undefined): void {
  const id = change.newId();
  const { inputSchemaInput, requestReason: reason } = part.approval ?? {};
  const requestReason = warning ? `${warning} ${reason ?? ""}`.trim() : reason;
  const approval = patched({ id }, { inputSchemaInput, requestReason });
  const asking = { ...part, state: "approval-requested", approval } as ToolPart;
  const wait = { ...newWait(change, "approval", id, part), saved: saveCall(change, asking) };
  openWait(change, wait);
  moveCallOutOfDraft(change, wait);
}

/**
 * Gives the draft's call the result "pending", and saves the call in its wait. An open wait goes to
 * the background, and an answered one to the inbox.
 */
function moveCallOutOfDraft(change: Change, wait: Wait, crashedTurnId?: string): void {
  const saved = wait.saved ?? saveCall(change, partOfWait(change, wait));
  emitOutput(change, [pendingResult(wait.toolCallId, wait.id)]);
  rememberPending(change, { approvalId: wait.id, tool: toolCallOf(saved.part).toolName });
  if (wait.status === "answered") {
    queueAnsweredWait(change, { ...wait, saved }, crashedTurnId);
    return;
  }
  const moved: Wait = { ...wait, status: "background", saved };
  // Rows keep their order, and readers list this approval after a child's that was parked before it.
  change.records.waits.delete(wait.id);
  change.records.waits.put(moved);
  change.emit({ type: "approval-parked", approval: parkedApprovalOf(change, moved, false) });
}

function saveCall(session: SessionData, part: ToolPart): SavedCall {
  const filesSeenThrough = session.head.workspace?.seenThrough;
  return {
    part,
    filesSeenThrough,
    savedAt: session.now,
    isAnnounced: announcesTool(session, part),
  };
}

/** Every view holds the calls that wait in the background, so their number and size are limited (F5). */
function withinLimits(session: SessionData, waits: Wait[]): Wait[] {
  if (waits.length === 0) return [];
  const bytesOf = (wait: Wait): number => jsonBytes(partOfWait(session, wait));
  const earlier = backgroundWaits(session).filter(({ kind }) => kind === "approval");
  let bytes = sum(earlier, bytesOf);
  const room = Math.max(0, session.settings.limits.parkedApprovals - earlier.length);
  return waits.slice(0, room).filter((wait) => {
    const total = bytes + bytesOf(wait);
    const fits = total <= FIXED_LIMITS.parkedBytes;
    if (fits) bytes = total;
    return fits;
  });
}

/** Cancels a wait that has left its turn, and tells the model that its call will not run. */
export function withdrawBackgroundWait(change: Change, wait: Wait): void {
  if (isTask(wait)) {
    cancelTask(change, wait);
    return;
  }
  const { toolName: tool } = toolCallOf(partOfWait(change, wait));
  cancelWait(change, wait);
  tellOutcome(change, { approvalId: wait.id, tool }, "withdrawn", change.head.turn?.id);
}
