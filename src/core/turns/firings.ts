import { fingerprint } from "../protocol/fingerprint.ts";
import { FIRING_PREFIX } from "../protocol/firings.ts";
import type { Part, Schedule } from "../protocol/types.ts";
import { putSchedule, removeSchedule } from "../schedules/schedules.ts";
import { describeTime, nextRun } from "../schedules/times.ts";
import type { Change } from "../session/change.ts";
import { addToInbox, inboxItems } from "../session/inbox.ts";
import type { ScheduleRecord } from "../session/records.ts";
import { startTurn } from "./turns.ts";

/** The schedule, if it can start its turn now. One that must wait for the session goes to the inbox (J2). */
export function readyToFire(change: Change, scheduleId: string): ScheduleRecord | undefined {
  const { head, records, settings, now } = change;
  const record = head.life === "live" ? records.schedules.get(scheduleId) : undefined;
  if (!record) return undefined;
  const isWaiting = inboxItems(head, "schedule").some((item) => item.scheduleId === scheduleId);
  if (isUnattended(record) && head.unattendedFirings >= settings.limits.unattendedFirings) {
    change.logLines.push({ event: "schedule-ended", scheduleId, why: "unattended" });
    removeSchedule(change, scheduleId);
  } else if (record.schedule.nextAt > now) {
    putSchedule(change, record);
  } else if (!head.turn && !head.crash && !head.hold) {
    return record;
  } else if (!isWaiting) {
    addToInbox(head, { kind: "schedule", scheduleId });
  }
  return undefined;
}

/** Starts the turn and moves the schedule on, in one commit. Several missed firings count as one. */
export function fireSchedule(change: Change, scheduleId: string): void {
  const record = readyToFire(change, scheduleId);
  if (!record) return;
  const { schedule, user, offset } = record;
  const nextAt = nextRun(schedule, change.now);
  if (nextAt === null) removeSchedule(change, scheduleId);
  else putSchedule(change, { ...record, schedule: { ...schedule, nextAt } });
  if (isUnattended(record)) change.head.unattendedFirings++;
  change.head.changedSeq = change.seq;
  const parts: Part[] = [{ type: "text", text: schedule.text }];
  const input = {
    id: firingId(schedule),
    turnId: change.newId(),
    author: user.id,
    parts,
    to: "agent",
  } as const;
  const firedAt = describeTime(change.now, schedule.timeZone ?? offset);
  startTurn(change, { input, user }, { firedAt });
}

/** The id of a firing's input. It is the same however often the job runs. */
export function firingId({ id, nextAt }: Schedule): string {
  return FIRING_PREFIX + fingerprint([id, nextAt]).slice(0, 32);
}

/** Whether its firings count against `unattendedFirings`, which stops an agent that wakes itself for ever. */
function isUnattended({ effectId, isRequested }: ScheduleRecord): boolean {
  return effectId !== undefined && !isRequested;
}
