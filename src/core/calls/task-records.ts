import type { ProviderMetadata } from "ai";
import { listedEffects } from "../context/hidden-effects.ts";
import { childEffectsText } from "../context/notes.ts";
import { updateChild } from "../jobs/children.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { TaskWait } from "../session/waits.ts";
import { shownWait } from "../view/waits.ts";
import { effectRecord, putEffect, withStatus } from "./ledger.ts";

/** Stores an open task, and tells readers. */
export function putTask(change: Change, wait: TaskWait): void {
  change.records.waits.put(wait);
  change.emit({ type: "wait", waitId: wait.id, wait: shownWait(wait) });
}

/** For a result that is not a child's answer. It names the child, so that a reader can still open it (G6). */
export function childMetadata({ task }: TaskWait): { providerMetadata?: ProviderMetadata } {
  return task.child ? { providerMetadata: { stet: { sessionId: task.child.sessionId } } } : {};
}

/** Adds to a child's error what the child has done, so that its parent does not have it done again (G2). */
export function withChildEffects(
  session: SessionData,
  { id, turnId, task }: TaskWait,
  errorText: string,
): string {
  const rows = task.child?.isStarted ? session.records.effects.ofTurn(turnId) : [];
  const ids = rows
    .map((row) => row.id)
    .filter((key) => key !== task.effectId && effectRecord(session, key).waitId === id);
  const effects = listedEffects(session, ids.reverse());
  return effects.length > 0 ? `${errorText}\n\n${childEffectsText(effects)}` : errorText;
}

/**
 * Stores a task that has closed. Its record stays, so that a late report can be recognised. Any effect that
 * it leaves running is unknown from now on, and a child that is still at work is stopped (W4).
 */
export function closeTask(change: Change, wait: TaskWait): void {
  const { records } = change;
  const { progress: _progress, child, ...task } = wait.task;
  const closed = { ...wait, task: { ...task, child: child && { ...child, input: undefined } } };
  records.waits.put(closed);
  change.emit({ type: "wait", waitId: wait.id, wait: null });
  const running = records.effects
    .ofTurn(wait.turnId)
    .flatMap(({ id, status }) => (status === "running" ? effectRecord(change, id) : []))
    .filter(({ waitId }) => waitId === wait.id);
  for (const record of running) {
    // A delegation that is safe to repeat leaves no doubt, because each effect of the child has its own record.
    const isHarmless = child && record.effect.id === task.effectId && record.effect.repeatable;
    putEffect(change, withStatus({ ...record, toolCallId: "" }, isHarmless ? "failed" : "unknown"));
  }
  if (!task.hasResult) change.cancelledWaitIds.push(wait.id);
  const hasFinished = task.hasResult && task.errorText === undefined && running.length === 0;
  if (!hasFinished) updateChild(change, closed, { isStop: true });
}
