import type { Giver } from "../commands/row.ts";
import { addJob, removeJob } from "../jobs/jobs.ts";
import { missing, refuse, StetError } from "../protocol/errors.ts";
import type { ScheduleRequest } from "../protocol/fields.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import { FIRING_PREFIX } from "../protocol/firings.ts";
import type { Report, ReportResults } from "../protocol/reports.ts";
import type { Part, Schedule } from "../protocol/types.ts";
import { actsAsOwner } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { openTurn, turnRecord } from "../session/open-turn.ts";
import type { ScheduleRecord } from "../session/records.ts";
import { startTurn } from "../turns/turns.ts";
import { schedulesOf } from "../view/read.ts";
import { describeTime, nextRun, offsetOf, timingOf } from "./times.ts";

/** J2. */
export function addSchedule(
  change: Change,
  id: string,
  request: ScheduleRequest,
  by: Pick<ScheduleRecord, "user" | "effectId" | "isRequested">,
): Schedule {
  const { text, cancelOnReply } = request;
  const schedule = { id, author: by.user.id, text, ...timingOf(request, change.now) };
  const limit = change.settings.limits.schedules;
  if (change.records.schedules.all().length >= limit)
    refuse("too_large", `A session has at most ${limit} schedules.`);
  putSchedule(change, { schedule, cancelOnReply, offset: offsetOf(request.at), ...by });
  return schedule;
}

/** A tool's schedule belongs to its effect, so a repeated report makes no second one. */
export function scheduleForTool(
  change: Change,
  report: Report<"schedule">,
): ReportResults["schedule"] {
  const { records, head, settings } = change;
  const id = `${report.key}.${report.number}`;
  try {
    if (records.effects.get(report.key)?.effect.status !== "running") {
      refuse("invalid", "A tool that makes a schedule has an effect, so it cannot be pure.");
    }
    if (head.unattendedFirings >= settings.limits.unattendedFirings) {
      refuse("rate_limited", "No more can be scheduled until a person writes.");
    }
    const { user, turn } = turnRecord(change, openTurn(change).id);
    const isRequested = report.cron === undefined && !turn.inputId.startsWith(FIRING_PREFIX);
    const known = records.schedules.get(id)?.schedule;
    return {
      schedule:
        known ?? addSchedule(change, id, report, { user, effectId: report.key, isRequested }),
    };
  } catch (error) {
    if (error instanceof StetError) return { error: error.toJSON() };
    throw error;
  }
}

export function cancelSchedule(
  change: Change,
  { scheduleId }: { scheduleId: string },
  { user, role }: Giver,
): { schedules: Schedule[] } {
  const record = change.records.schedules.get(scheduleId) ?? missing("schedule");
  if (record.user.id !== user.id && !actsAsOwner(role)) {
    refuse("forbidden", "Only its author, the owner or an operator may cancel a schedule.");
  }
  removeSchedule(change, scheduleId);
  return { schedules: schedulesOf(change) };
}

export function removeSchedules(
  change: Change,
  matches: (record: ScheduleRecord) => boolean,
): void {
  for (const { schedule } of change.records.schedules.all().filter(matches))
    removeSchedule(change, schedule.id);
}

export function removeSchedule(change: Change, scheduleId: string): void {
  const { head, records } = change;
  records.schedules.delete(scheduleId);
  removeJob(change, `schedule:${scheduleId}`);
  head.dueSchedules = head.dueSchedules.filter((id) => id !== scheduleId);
  change.emit({ type: "schedule", scheduleId, schedule: null });
}

function putSchedule(change: Change, record: ScheduleRecord): void {
  const { schedule } = record;
  const scheduleId = schedule.id;
  change.records.schedules.put(record);
  addJob(change, `schedule:${scheduleId}`, { kind: "schedule", scheduleId }, schedule.nextAt);
  change.emit({ type: "schedule", scheduleId, schedule });
}

/** Whether its firings count against `unattendedFirings`, which stops an agent that wakes itself for ever. */
function isUnattended({ effectId, isRequested }: ScheduleRecord): boolean {
  return effectId !== undefined && !isRequested;
}

function isFree({ head }: SessionData): boolean {
  return !head.turn && !head.crash && !head.hold;
}

/** The schedule, if it can start its turn now. One that must wait is set aside, and has no job meanwhile. */
export function readyToFire(change: Change, scheduleId: string): ScheduleRecord | undefined {
  const { head, records, settings, now } = change;
  const record = head.life === "live" ? records.schedules.get(scheduleId) : undefined;
  if (!record) return undefined;
  head.dueSchedules = head.dueSchedules.filter((id) => id !== scheduleId);
  if (isUnattended(record) && head.unattendedFirings >= settings.limits.unattendedFirings) {
    change.logLines.push({ event: "schedule-ended", scheduleId, why: "unattended" });
    removeSchedule(change, scheduleId);
  } else if (record.schedule.nextAt > now) {
    putSchedule(change, record);
  } else if (isFree(change)) {
    return record;
  } else {
    head.dueSchedules.push(scheduleId);
  }
  return undefined;
}

/** Gives each schedule that was set aside its job back, one at a time, when the session is free. */
export function wakeSchedules(change: Change): void {
  const [scheduleId] = change.head.dueSchedules;
  if (scheduleId === undefined || !isFree(change)) return;
  addJob(change, `schedule:${scheduleId}`, { kind: "schedule", scheduleId });
}

/** The id of a firing's input. It is the same however often the job runs. */
export function firingId({ id, nextAt }: Schedule): string {
  return FIRING_PREFIX + fingerprint([id, nextAt]).slice(0, 32);
}

/** Starts the turn and moves the schedule on in one commit. Firings that were missed become this one. */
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
  startTurn(
    change,
    { input, user },
    { firedAt: describeTime(change.now, schedule.timeZone ?? offset) },
  );
}
