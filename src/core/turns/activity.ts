import type { Activity } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { toolPartsOf } from "../session/open-turn.ts";
import type { Phase } from "../session/turn.ts";

const KINDS: Record<Phase["name"], Activity["kind"]> = {
  running: "model",
  summarizing: "summary",
  loading: "memory",
  retrying: "retry",
  "backing-off": "retry",
  waiting: "wait",
};

/** Works out what the open turn is doing (X1). Returns whether that has changed. */
export function updateActivity(change: Change): boolean {
  const { turn } = change.head;
  if (!turn) return false;
  const { phase, activity } = turn;
  const kind = phase.name === "running" && isInsideTool(change) ? "tool" : KINDS[phase.name];
  const until = "until" in phase ? phase.until : undefined;
  if (activity?.kind === kind && activity.until === until) return false;
  turn.activity = { kind, since: change.now, ...(until !== undefined && { until }) };
  return true;
}

function isInsideTool(change: Change): boolean {
  const { run, hasUnannouncedCall } = change.head.turn ?? {};
  if (run?.runningCalls.length) return true;
  return hasUnannouncedCall === true && toolPartsOf(change).at(-1)?.state === "input-available";
}
