import { patched } from "../fold/fold-part.ts";
import type { Wait as ShownWait, TurnAnswer } from "../protocol/types.ts";
import type { SessionData } from "../session/change.ts";
import { openTasks, type TaskWait } from "../session/waits.ts";

/** The open waits for deferred jobs and children, in the order of their ids. Approvals have a list of their own. */
export function shownWaits({ records }: SessionData): ShownWait[] {
  return openTasks(records.waits)
    .map(shownWait)
    .sort((a, b) => (a.id < b.id ? -1 : 1));
}

export function shownWait({ id, kind, status, toolCallId, task }: TaskWait): ShownWait {
  const { deadline, progress, child } = task;
  const shown = { id, kind, toolCallId, background: status === "background", deadline };
  return patched(shown, { progress, sessionId: child?.sessionId });
}

/** Whether the open turn waits, and for no person: only for jobs and children that need nobody's approval (W5). */
export function waitsOnlyForTasks({ head, records }: SessionData): boolean {
  if (head.turn?.phase.name !== "waiting") return false;
  const blocking = records.waits.withStatus("blocking");
  const isAsking = records.waits
    .withStatus("background")
    .some(({ childWaitId }) => blocking.some(({ id }) => id === childWaitId));
  return !isAsking && blocking.every(({ task }) => task);
}

/** Whether a turn will go on with no person's help. */
export function isUnderWay({ turn, status, working }: Omit<TurnAnswer, "message">): boolean {
  return (status === "running" || working === true) && !turn?.outcome;
}
