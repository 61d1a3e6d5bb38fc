import * as z from "zod";
import { timeSchema } from "../../core/archive/export-schema.ts";

const HINT = "Expected a Unix time, or a real time with its zone such as 2026-03-01T10:00:00Z";

const WRITTEN = /^(\d{4}-\d\d-\d\d)[T ]([\d:.]+) ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)$/i;

/** Such a number may be a day, as in 20260301. */
const looksLikeDay = (time: number): boolean => /^(19|20)\d{6}$/.test(`${time}`);

/** A unit is told by which one puts the time after 2001. OpenAI and Python count seconds. */
function toMilliseconds(time: number): number {
  if (time >= 1e18) return time / 1e6;
  if (time >= 1e15) return time / 1e3;
  return time >= 1e9 && time < 1e11 ? time * 1000 : time;
}

function toIso(text: string): string {
  const [, day, time, hours, minutes = "00"] = WRITTEN.exec(text) ?? [];
  return `${day}T${time}${hours ? `${hours}:${minutes}` : "Z"}`;
}

function timeOf(given: unknown): number | undefined {
  const text = typeof given === "string" ? given.trim() : "";
  const count = /^\d+(\.\d+)?$/.test(text) ? Number(text) : given;
  if (typeof count === "number") return looksLikeDay(count) ? undefined : toMilliseconds(count);
  const iso = toIso(text);
  // `Date` would take 30 February for a day in March.
  return z.iso.date().safeParse(iso.slice(0, 10)).success ? Date.parse(iso) : undefined;
}

/** A message's `createdAt`, as other systems write it, in milliseconds. */
export const givenTime = z
  .unknown()
  .transform((given) => Math.round(timeOf(given) ?? Number.NaN))
  .refine((time) => timeSchema.safeParse(time).success, HINT);
