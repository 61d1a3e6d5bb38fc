import { runningEffects } from "../calls/ledger.ts";
import { backgroundWaits } from "../calls/waits.ts";
import { takeSnapshot } from "../memory/snapshots.ts";
import { refuse } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Empty } from "../protocol/types.ts";
import { type Actor, actsAsOwner, mayWrite } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { isRunLive, isSameMemory, liveEpoch } from "../session/head.ts";
import { openTurn, turnRecord } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import { type Crash, newCarryOver } from "../session/turn.ts";
import { endAttempt, endTurn } from "./ending.ts";
import { offerRun } from "./lease.ts";
import { startNextAttempt, tellWhatChanged } from "./turns.ts";

const RUN_LOST = "The session restarted while it was replying.";
const LEASE_LAPSED = "The runner stopped responding.";
const STALLED = { code: "stalled", message: "The reply was silent for too long." };
const UNCLAIMED = { code: "runner_error", message: "No runner claimed the turn in time." };

/**
 * What is wrong with the runner, or null. `heldEpoch` is the epoch of the run that this instance
 * is executing (C2).
 */
export function runnerProblem(
  session: SessionData,
  heldEpoch: number | null,
): "lost" | "lapsed" | "unclaimed" | "stalled" | null {
  const { head, now } = session;
  const { lease } = head;
  const epoch = liveEpoch(head);
  if (lease?.holder && lease.holder.expiresAt <= now) return "lapsed";
  if (epoch === null) return null;
  if (!lease && epoch !== heldEpoch) return "lost";
  if (lease && lease.claimBy !== null) return lease.claimBy <= now ? "unclaimed" : null;
  return isStalled(session) ? "stalled" : null;
}

/**
 * Time inside a tool is not a stall, and nor is waiting for the memory budget. An unannounced call shows as a
 * running effect (T6).
 */
function isStalled(session: SessionData): boolean {
  if (session.now - session.outputAt < session.settings.limits.stallMs) return false;
  if (openTurn(session).phase.name === "loading") return false;
  return openTurn(session).run.runningCalls.length + runningEffects(session).length === 0;
}

/** Runs on the alarm and before anything else that touches the session. */
export function checkRunner(change: Change, heldEpoch: number | null): void {
  const problem = runnerProblem(change, heldEpoch);
  if (problem === "lost") crash(change, RUN_LOST);
  else if (problem === "lapsed") onLeaseExpired(change);
  else if (problem !== null) endTurn(change, "failed", problem === "stalled" ? STALLED : UNCLAIMED);
}

/**
 * Handles an expired lease. No recovery is needed if the runner was not answering and memory equals the base
 * snapshot.
 */
function onLeaseExpired(change: Change): void {
  const { head } = change;
  const unclaimed = head.lease?.claimBy !== null;
  head.lease = null;
  if (!head.turn) {
    const lostMemory = !head.crash && !isSameMemory(head.memory, head.base);
    if (lostMemory) requestRecovery(change, { reason: LEASE_LAPSED, turn: null });
  } else if (isRunLive(head)) {
    const { before } = turnRecord(change, head.turn.id);
    if (unclaimed && isSameMemory(before, head.base)) offerRun(change);
    else crash(change, LEASE_LAPSED);
  }
}

/** Ends the attempt as crashed. The turn is continued at once if it may be (C4, R9), or else a person decides (C3). */
function crash(change: Change, reason: string): void {
  const { autoContinue, actsUnasked, limits } = change.settings;
  const {
    phase: _phase,
    activity: _activity,
    attempt: _attempt,
    run: _run,
    ...progress
  } = openTurn(change);
  const { id, retries, hasUnannouncedCall, isUnattended } = progress;
  endAttempt(change, "crashed");
  const hasRetriesLeft =
    retries < limits.retries && turnRecord(change, id).turn.attempts < limits.attempts;
  if ((autoContinue || isUnattended) && hasRetriesLeft && !hasUnannouncedCall && !actsUnasked) {
    change.logLines.push({ event: "crash", turnId: id, reason, recovery: "continue" });
    startNextAttempt(change, { ...progress, retries: retries + 1 });
  } else {
    requestRecovery(change, { reason, turn: progress });
  }
}

function requestRecovery(change: Change, crash: Crash): void {
  const { head } = change;
  const { reason } = crash;
  const turn = crash.turn ? { turnId: crash.turn.id } : {};
  head.crash = crash;
  change.emit({ type: "recovery-needed", reason, snapshotId: head.base.snapshotId, ...turn });
  change.logLines.push({ event: "crash", ...turn, reason, recovery: "manual" });
}

/** Ends recovery and leaves memory as it is (C3). */
export function endRecovery(change: Change): void {
  change.head.crash = null;
  change.emit({ type: "recovered" });
}

function requireCrash({ head }: SessionData): Crash {
  return head.crash ?? refuse("failed_precondition", "The session needs no recovery.");
}

export function keep(change: Change): Empty {
  requireCrash(change);
  endRecovery(change);
  takeSnapshot(change);
  return {};
}

/** A person may continue even when the automatic budget is spent. That does not refill it. */
export function continueTurn(change: Change, _body: unknown, actor: Actor): { turnId: string } {
  const { crash } = change.head;
  if (actor.role === "customer" && (crash || change.head.failedTurnId === null))
    refuse("forbidden", "A customer may only continue a last turn that failed.");
  if (!crash) return resumeLastTurn(change, actor);
  const { id, retries, hasUnannouncedCall } =
    crash.turn ?? refuse("failed_precondition", "No turn was cut off. Revert or keep.");
  endRecovery(change);
  if (!mayWrite(change, turnRecord(change, id).user)) runAs(change, id, actor);
  startNextAttempt(change, { ...newCarryOver(id, false), retries, hasUnannouncedCall });
  return { turnId: id };
}

/** Resumes the last turn after a failure or a stop, with its finished steps (R6). */
function resumeLastTurn(change: Change, actor: Actor): { turnId: string } {
  const { head, records } = change;
  const last = records.entries
    .links(head.memory.position, 0, FIXED_LIMITS.pageItems)
    .findLast(({ turnId }) => turnId !== null);
  // A turn that did not complete ends with a note.
  const turn =
    !head.turn && last?.role === null && last.turnId && turnRecord(change, last.turnId).turn;
  if (!turn || (turn.outcome !== "failed" && turn.outcome !== "stopped"))
    refuse("failed_precondition", "The last turn did not crash, fail or get stopped.");
  if (head.hold) refuse("busy", "A person has taken this session over.");
  const input = records.entries.get(
    mustExist(records.entries.find(turn.inputId), "an input"),
  ).message;
  if (input?.erased) refuse("failed_precondition", "That input was erased.");
  // Someone who is not an owner could otherwise store a message, and have it acted on with another's rights.
  if (!actsAsOwner(actor.role) || !mayWrite(change, turnRecord(change, turn.id).user))
    runAs(change, turn.id, actor);
  tellWhatChanged(change);
  startNextAttempt(change, newCarryOver(turn.id, false));
  return { turnId: turn.id };
}

/** The turn's next attempt is made for this user, and its tools have their rights. */
function runAs(change: Change, turnId: string, { user }: Actor): void {
  const { waits, turns } = change.records;
  const record = turnRecord(change, turnId);
  // The calls that the turn left in the background, its children's too, stay those of the user who made them.
  for (const wait of [...backgroundWaits(change), ...waits.withStatus("background")])
    if (wait.turnId === turnId) waits.put({ user: record.user, ...wait });
  turns.put({ ...record, user });
}
