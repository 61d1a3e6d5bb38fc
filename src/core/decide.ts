import { authorizeCommand, type Caller } from "./access.ts";
import type { Change, Session } from "./change.ts";
import type { Command } from "./commands.ts";
import { refuse } from "./errors.ts";
import type { SessionEvent } from "./events.ts";
import { type Head, liveEpoch, statusOf } from "./head.ts";
import type { CommandRecord } from "./records.ts";
import type { Report, ReportResults, ReportType } from "./reports.ts";
import { answerClientTool, approve } from "./rules/answers.ts";
import { clearCall } from "./rules/calls.ts";
import { edit, regenerate } from "./rules/edits.ts";
import { resolveEffect } from "./rules/effect-notes.ts";
import { send, setTitle, stop } from "./rules/inputs.ts";
import { claim, isNextBatch, renew, requireLease } from "./rules/lease.ts";
import { create, erase } from "./rules/life.ts";
import { list } from "./rules/outbox.ts";
import { append, finish } from "./rules/output.ts";
import { continueTurn, keep } from "./rules/recovery.ts";
import { effectRunBy, storeLateResult, storeResult } from "./rules/results.ts";
import { revert } from "./rules/revert.ts";
import { markRead, removeMember, setMember, share, unshare } from "./rules/sharing.ts";
import { readySnapshot, snapshotOnRequest } from "./rules/snapshots.ts";
import type { User } from "./types.ts";

/** A valid command, with who gave it and what identifies it. */
export interface Order {
  sessionId: string;
  caller: Caller;
  id: string;
  command: Command;
  fingerprint: string;
}

/** Checks access, and finds the first answer if the command is a repeat (L3). */
export function lookUp(session: Session, order: Order): { user: User; repeat?: CommandRecord } {
  const { head, records } = session;
  const { caller, id, command, fingerprint } = order;
  const earlier = head.life === "unborn" ? undefined : records.commands.get(id);
  const isRepeat = earlier?.userId === caller.user?.id && earlier?.fingerprint === fingerprint;
  // The first answer stands even if that command, such as a revert, changed what its giver may do.
  if (isRepeat && caller.user && (head.life === "deleted" || isMember(head, caller.user))) {
    return { user: caller.user, repeat: earlier };
  }
  const user = authorizeCommand(session, caller, command);
  if (earlier) refuse("conflict", "That id was used for another command.");
  return { user };
}

function isMember({ members }: Head, user: User): boolean {
  return members.some(({ userId }) => userId === user.id);
}

/** Judges a user's command. It returns the answer, or throws a refusal. */
export function decide(change: Change, order: Order): unknown {
  const { user, repeat } = lookUp(change, order);
  if (repeat) return repeat.result;
  const result = apply(change, order, user) ?? {};
  // Creating and marking as read are safe to repeat by nature, and too frequent to keep.
  if (order.command.type !== "create" && order.command.type !== "read") {
    change.records.commands.put(order.id, {
      userId: user.id,
      fingerprint: order.fingerprint,
      result,
    });
  }
  return result;
}

function apply(change: Change, { command, id, sessionId }: Order, user: User): unknown {
  switch (command.type) {
    case "create":
      return create(change, sessionId, user);
    case "rename":
      setTitle(change, command.title);
      return { title: command.title };
    case "delete":
      return erase(change);
    case "send":
      return send(change, command, user, id);
    case "edit":
      return edit(change, command, user, id);
    case "regenerate":
      return regenerate(change, command, user);
    case "stop":
      return stop(change, command);
    case "approve":
      return approve(change, command, user);
    case "tool-result":
      return answerClientTool(change, command);
    case "snapshot":
      return snapshotOnRequest(change, command);
    case "revert":
      return revert(change, command);
    case "continue":
      return continueTurn(change);
    case "keep":
      return keep(change);
    case "fork":
      // The copy is made afterwards. Fixing its id here lets a retry finish the same fork (S6).
      readySnapshot(change, command.snapshotId);
      return { sessionId: command.sessionId ?? change.newId() };
    case "resolve-effect":
      return resolveEffect(change, command, user);
    case "set-member":
      return setMember(change, command);
    case "remove-member":
      return removeMember(change, command);
    case "share":
      return share(change, command);
    case "unshare":
      return unshare(change, command);
    case "read":
      return markRead(change, command, user);
  }
}

/** Judges a runner's report. `token` is null for the runner inside the object. */
export function hear(
  change: Change,
  token: string | null,
  report: Report,
): ReportResults[ReportType] {
  // E9. A tool's own result is taken even when its run, and so its token, is over.
  if (report.type === "result" && report.epoch !== liveEpoch(change.head)) {
    const record = effectRunBy(change, token, report);
    if (record) {
      storeLateResult(change, record, report);
      return {};
    }
  }
  const lease = token === null ? null : requireLease(change, token);
  if (report.type === "claim") {
    return claim(change, lease ?? refuse("invalid", "Only a remote runner claims."), report);
  }
  const leaseMs = lease ? renew(change, lease) : 0;
  const isLive = report.epoch === liveEpoch(change.head) && (lease?.claimBy ?? null) === null;
  if (!isLive) {
    const finished = report.epoch === lease?.finishedEpoch;
    if (report.type === "heartbeat" && finished) return { leaseMs };
    if (report.type === "finish" && finished) return {};
    refuse("fenced", "This run was stopped, reverted or given up as crashed.");
  }

  switch (report.type) {
    case "append":
      if (!lease || isNextBatch(change, lease, report.batch)) append(change, report);
      return { batch: report.batch };
    case "heartbeat":
      return { leaseMs };
    case "call":
      return clearCall(change, report, token);
    case "result":
      if (lease) lease.outputAt = change.now;
      return storeResult(change, report);
    case "finish":
      if (lease) lease.finishedEpoch = report.epoch;
      finish(change, report);
      return {};
  }
}

const ACTIVITY = new Set<SessionEvent["type"]>([
  "message",
  "turn-started",
  "turn-ended",
  "reverted",
]);
const LISTED = new Set<SessionEvent["type"]>([...ACTIVITY, "status", "title", "access-changed"]);

/** What follows from any change, whichever rule made it. */
export function conclude(change: Change, before: Head): void {
  const { head, events } = change;
  if (head.life !== "live") return;
  const status = statusOf(head);
  if (status !== statusOf(before)) {
    change.emit({ type: "status", status });
    // A reply that waits for a person is news to them, though its message has not settled.
    if (status === "waiting") for (const member of head.members) member.unreadSeq = change.seq;
  }
  if (events.some(({ type }) => ACTIVITY.has(type))) head.updatedAt = change.now;
  if (events.some(({ type }) => LISTED.has(type)))
    for (const member of head.members) list(change, member);
}
