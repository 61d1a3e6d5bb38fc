// biome-ignore-all lint/style/noRestrictedGlobals: Dates here are made from given times, and none reads the clock.

import { Cron } from "croner";
import * as z from "zod";
import { refuse, StetError } from "../protocol/errors.ts";
import type { ScheduleRequest } from "../protocol/fields.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Schedule } from "../protocol/types.ts";

type Timing = Pick<Schedule, "nextAt" | "cron" | "timeZone">;

const zoned = z.union([
  z.iso.datetime({ offset: true }),
  z.iso.datetime({ offset: true, precision: -1 }),
]);
const unzoned = z.union([z.iso.datetime({ local: true }), z.iso.date()]);

/** When a schedule first fires. Whatever could mean two times is refused, with the cause. */
export function timingOf({ at, inSeconds, cron, timeZone }: ScheduleRequest, now: number): Timing {
  if ([at, inSeconds, cron].filter((given) => given !== undefined).length !== 1) {
    refuse("invalid", "Give one of at, inSeconds and cron.");
  }
  if (cron !== undefined) return cronTiming(cron.trim(), timeZone ?? "UTC", now);
  const nextAt = at === undefined ? now + Math.ceil((inSeconds ?? 0) * 1000) : timeOf(at);
  if (timeZone !== undefined)
    refuse("invalid", "timeZone: only with cron. Put the zone in at itself.");
  if (nextAt < now - FIXED_LIMITS.scheduleBehindMs) refuse("invalid", "at: that time has passed.");
  if (nextAt > now + FIXED_LIMITS.scheduleAheadMs)
    refuse("invalid", "That is more than 100 years away.");
  return { nextAt };
}

function asIsoTime(given: string): string {
  return given
    .trim()
    .toUpperCase()
    .replace(/^(\S{10}) /, "$1T")
    .replace(/ ?([+-]\d\d):?(\d\d)$/, "$1:$2");
}

/** The offset from UTC that a time is written with, such as `+01:00`. */
export function offsetOf(at = ""): string | undefined {
  return /[+-]\d\d:\d\d$/.exec(asIsoTime(at))?.[0];
}

/** Such as "Saturday, 2027-01-02, 09:00 (Europe/Lisbon)". The zone is an IANA name or an offset. */
export function describeTime(time: number, timeZone = "UTC"): string {
  const weekday = new Intl.DateTimeFormat("en", { timeZone, weekday: "long" }).format(time);
  // Swedish writes dates and times as ISO 8601 does.
  const iso = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" });
  const zone = /^[+-]/.test(timeZone) ? `UTC${timeZone}` : timeZone;
  return `${weekday}, ${iso.format(time)} (${zone})`;
}

function timeOf(given: string): number {
  const at = asIsoTime(given);
  if (zoned.safeParse(at).success) return Date.parse(at);
  const cause = unzoned.safeParse(at).success
    ? "it has no time zone"
    : "it is not an ISO time, so it could be read in more than one way";
  return refuse("invalid", `at: ${cause}. Write it like 2030-01-31T09:00:00+01:00.`);
}

function cronTiming(cron: string, zone: string, now: number): Timing {
  // The library reads whatever has a colon as one date.
  if (cron.includes(":") || (!cron.startsWith("@") && cron.split(/\s+/).length !== 5)) {
    refuse(
      "invalid",
      "cron: give five fields, from the minute on. Nothing recurs more than once a minute.",
    );
  }
  const timeZone = knownZone(zone);
  try {
    const nextAt = nextRun({ cron, timeZone }, now) ?? refuse("invalid", "cron: it never fires.");
    return { nextAt, cron, timeZone };
  } catch (error) {
    if (error instanceof StetError) throw error;
    return refuse("invalid", `cron: ${(error as Error).message}`);
  }
}

function knownZone(timeZone: string): string {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    return timeZone;
  } catch {
    return refuse("invalid", "timeZone: give an IANA name, such as Europe/Lisbon.");
  }
}

/** The first firing after a time, or null if there is none. */
export function nextRun({ cron, timeZone }: Omit<Timing, "nextAt">, after: number): number | null {
  if (cron === undefined) return null;
  return new Cron(cron, { timezone: timeZone }).nextRun(new Date(after))?.getTime() ?? null;
}
