import { addJob, removeJob } from "../jobs/jobs.ts";
import { missing, refuse, StetError } from "../protocol/errors.ts";
import type { ScheduleRequest } from "../protocol/fields.ts";
import { FIRING_PREFIX } from "../protocol/firings.ts";
import type { Report, ReportResults } from "../protocol/reports.ts";
import type { Schedule } from "../protocol/types.ts";
import { type Actor, actsAsOwner } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { removeFromInbox } from "../session/inbox.ts";
import type { Job } from "../session/jobs.ts";
import { openTurn, turnRecord } from "../session/open-turn.ts";
import type { ScheduleRecord } from "../session/records.ts";
import { schedulesOf } from "../view/read.ts";
import { offsetOf, timingOf } from "./times.ts";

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
  { user, role }: Actor,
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
  change.records.schedules.delete(scheduleId);
  removeJob(change, jobKey(scheduleId));
  removeFromInbox(change.head, "schedule", scheduleId);
  change.emit({ type: "schedule", scheduleId, schedule: null });
}

/** Stores a schedule, with a job for its next firing. */
export function putSchedule(change: Change, record: ScheduleRecord): void {
  const { schedule } = record;
  change.records.schedules.put(record);
  removeFromInbox(change.head, "schedule", schedule.id);
  addScheduleJob(change, schedule.id, schedule.nextAt);
  change.emit({ type: "schedule", scheduleId: schedule.id, schedule });
}

/** Without `dueAt`, the job starts as soon as the commit is stored. */
export function addScheduleJob(change: Change, scheduleId: string, dueAt?: number): void {
  addJob(change, jobKey(scheduleId), { kind: "schedule", scheduleId }, dueAt);
}

export function scheduleJob(
  { records }: Pick<SessionData, "records">,
  scheduleId: string,
): Job | undefined {
  return records.jobs.get(jobKey(scheduleId));
}

function jobKey(scheduleId: string): string {
  return `schedule:${scheduleId}`;
}
