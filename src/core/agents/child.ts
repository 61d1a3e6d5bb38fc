import { createSession, deleteSession } from "../archive/lifecycle.ts";
import { decide } from "../calls/approvals.ts";
import type { TaskResult } from "../calls/task-results.ts";
import { backgroundWaits, cancelWait, findOpenWait, partOfWait } from "../calls/waits.ts";
import { currentStep } from "../fold/fold-part.ts";
import { toolCallOf } from "../fold/tool-parts.ts";
import { addJob } from "../jobs/jobs.ts";
import { refuse } from "../protocol/errors.ts";
import type { Turn } from "../protocol/types.ts";
import { addUsage, addUsageByModel } from "../protocol/usage.ts";
import type { Change, SessionData } from "../session/change.ts";
import { emptyHead, type Head } from "../session/head.ts";
import { inboxItems } from "../session/inbox.ts";
import { toolPartsOf, turnRecord } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import type { Parent, Spending } from "../session/tasks.ts";
import { endTurn } from "../turns/ending.ts";
import { acceptInput, senderOf } from "../turns/inputs.ts";
import { withdrawInput } from "../turns/queue.ts";
import { endRecovery } from "../turns/recovery.ts";
import { startTurn } from "../turns/turns.ts";
import type { ChildReport, Order, ParentAnswer } from "./messages.ts";

// A session as the child of another.

const REPORT_JOB = "parent";

const CLIENT_TOOL = {
  code: "runner_error",
  message: "A sub-agent called a tool that only a client can run.",
};

/** Applies a parent's order. It is safe to repeat, and an order older than the last one does nothing. */
export function takeOrder(change: Change, order: Exclude<Order, { type: "trace" }>): void {
  const { head } = change;
  if (order.type === "delete") {
    // A child that has not started is also marked as deleted, so that a delayed order cannot start it.
    if (head.life === "absent") change.head = { ...emptyHead(), id: order.childId };
    if (head.life === "absent" || head.parent) deleteChildSession(change);
    return;
  }
  const { childId, number, parent, input, user, access, decisions } = order;
  if (head.life === "deleted" || (head.life === "live" && !head.parent))
    refuse("conflict", "The agent's session has been deleted, or its id is taken.");
  if (
    head.parent &&
    head.parent.sessionId === parent.sessionId &&
    number <= head.parent.orderNumber
  )
    return;
  createSession(change, childId, user);
  const isNew = head.parent?.waitId !== parent.waitId;
  // The child works only for the parent's newest wait. An order about an earlier wait only updates access.
  if (!head.parent || (isNew && input)) startWork(change, order);
  else if (!isNew && !input) stopWork(change);
  mustExist(head.parent, "a parent").orderNumber = number;
  if (rightsIn(access) !== rightsIn(head)) {
    Object.assign(head, access, { accessSeq: change.seq });
    change.emit({ type: "access-changed" });
  }
  for (const [id, decision] of Object.entries(decisions)) {
    const wait = findOpenWait(change, "approval", id);
    if (wait) decide(change, wait, decision);
  }
}

/** Who may do what, as text to compare. What each has read is no part of that. */
function rightsIn({ members, team }: Pick<Head, "members" | "team">): string {
  return JSON.stringify([members, team], (key, value) => (key === "unreadSeq" ? undefined : value));
}

function deleteChildSession(change: Change): void {
  if (change.head.life === "absent") change.records.clear();
  deleteSession(change);
}

/**
 * A child that has already answered reports that answer again. Otherwise it starts a turn, and keeps its
 * memory (G2).
 */
function startWork(
  change: Change,
  { parent, number, input, user, isUnattended }: Order & { type: "work" },
): void {
  const { head } = change;
  const hasAnswer = head.parent !== undefined && resultOf(change)?.status === "done";
  if (head.parent) stopWork(change);
  const { unreportedEffects = [], reports = 0 } = head.parent ?? {};
  const counts = { orderNumber: number, turnsBefore: head.counts.turns, steps: 0, reports };
  head.parent = {
    ...parent,
    ...counts,
    isCancelled: !input,
    unreportedEffects,
  };
  if (!input) return;
  if (hasAnswer) {
    addJob(change, REPORT_JOB, { kind: "parent" });
    return;
  }
  change.traceparent = input.traceparent;
  const given = { ...acceptInput(change, input, user, parent.waitId), turnId: change.newId() };
  startTurn(change, { input: given, ...senderOf(change, user, input) });
  mustExist(head.turn, "an open turn").isUnattended = isUnattended;
}

/** Ends all that the child does or waits for. That stops its own children in turn. */
function stopWork(change: Change): void {
  const { head } = change;
  mustExist(head.parent, "a parent").isCancelled = true;
  if (head.turn) endTurn(change, "stopped");
  if (head.crash) endRecovery(change);
  for (const { inputId } of inboxItems(head, "input")) withdrawInput(change, inputId);
  for (const { id } of backgroundWaits(change)) {
    const wait = change.records.waits.get(id);
    if (wait && wait.status !== "cancelled") cancelWait(change, wait);
  }
}

/** For the end of a commit, before the next turn is taken. Nobody can run a client's tool for a child (G2). */
export function failOnClientCall(change: Change): void {
  if (
    change.head.turn?.phase.name === "waiting" &&
    change.records.waits.openKinds().includes("client")
  )
    endTurn(change, "failed", CLIENT_TOOL);
}

/**
 * For the end of each commit. Adds a job that reports to the parent if this commit changed something that the
 * parent must know.
 */
export function recordChangesForParent(change: Change, parent: Parent): void {
  const { events, changedWaits } = change;
  const effectIds = events.flatMap(
    (event) => (event.type === "effect" && !event.replayed && event.effect.id) || [],
  );
  parent.unreportedEffects = [...new Set([...parent.unreportedEffects, ...effectIds])];
  const hasOutcome = events.some(
    (event) =>
      /^turn-(ended|changed)$/.test(event.type) ||
      (event.type === "effect" && event.effect.status !== "running"),
  );
  if (events.some(({ type }) => type === "status") && change.head.turn)
    addJob(change, "progress", { kind: "progress" });
  if (hasOutcome || changedWaits.length > 0) addJob(change, REPORT_JOB, { kind: "parent" });
}

/** Builds a report of the child's current state. Returns null if the child has been deleted. */
export function makeReport(change: Change): { parentId: string; report: ChildReport } | null {
  const { head, records } = change;
  const { parent } = head;
  if (!parent) return null;
  const waits = [
    ...records.waits.withStatus("blocking"),
    ...records.waits.withStatus("background"),
  ];
  const last = toolPartsOf(change).at(-1);
  const report: ChildReport = {
    type: "report",
    waitId: parent.waitId,
    number: ++parent.reports,
    epoch: head.epoch,
    ...spendingOf(change, parent),
    runningEffectIds: records.effects.running().map(({ id }) => id),
    effects: parent.unreportedEffects.flatMap((id) => {
      const { effect, rawSignature, outputForModel } = records.effects.get(id) ?? {};
      return effect ? { effect, rawSignature, outputForModel } : [];
    }),
    approvals: waits
      .filter(({ kind }) => kind === "approval")
      .map((wait) => partOfWait(change, wait)),
    progress: {
      steps: parent.steps,
      activity: head.turn?.activity?.kind ?? null,
      tool: last && toolCallOf(last).toolName,
    },
    result: resultOf(change),
  };
  return { parentId: parent.sessionId, report };
}

/** The parent has stored a report. An effect that has changed again since is still to be reported. */
export function confirmReport(change: Change, report: ChildReport, { order }: ParentAnswer): void {
  const { parent } = change.head;
  if (!parent || parent.waitId !== report.waitId) return;
  const told = new Map(report.effects.map(({ effect }) => [effect.id, effect.status]));
  const changed = change.records.effects
    .statuses(parent.unreportedEffects)
    .filter(({ id, status }) => told.get(id) !== status);
  parent.unreportedEffects = changed.map(({ id }) => id);
  if (order === "delete") deleteChildSession(change);
  else if (order === "stop" && !parent.isCancelled) stopWork(change);
}

function spendingOf(session: SessionData, { turnsBefore, steps }: Parent): Spending {
  const { head, records } = session;
  const turns = records.turns
    .ids()
    .slice(turnsBefore)
    .map((id) => turnRecord(session, id).turn);
  const all = [...turns, ...(head.turn ? [head.turn.attempt] : [])];
  return {
    steps,
    usage: all.reduce((sum, { usage }) => addUsage(sum, usage), {}),
    usageByModel: all.reduce((sum, { usageByModel }) => addUsageByModel(sum, usageByModel), {}),
  };
}

/** The child's result, or undefined while something could still start another turn (G1, G2). */
function resultOf(session: SessionData): TaskResult | undefined {
  const { head, records } = session;
  if (head.crash)
    return { status: "failed", errorText: "The agent crashed, and could not be continued." };
  const lastId = records.turns.ids().at(-1);
  if (head.turn || !lastId) return undefined;
  const { turn } = turnRecord(session, lastId);
  if (turn.outcome !== "completed") return { status: "failed", errorText: failureText(turn) };
  if (head.inbox.length > 0 || records.waits.openKinds().length > 0) return undefined;
  const position = records.entries.replyOf(turn.id);
  const parts = (position && records.entries.get(position).message?.parts) || [];
  const text = parts
    .slice(currentStep(parts))
    .map((part) => (part.type === "text" ? part.text : ""))
    .join("");
  return { status: "done", output: { sessionId: head.id, text } };
}

function failureText({ error }: Turn): string {
  return error
    ? `The agent failed (${error.code}): ${error.message}`
    : "The agent was stopped before it had finished.";
}
