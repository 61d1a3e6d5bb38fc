import type { Command, Schedule } from "stet/client";

export type Repeat = "once" | "daily" | "weekdays" | "weekly" | "cron";
type Timing = Pick<Command<"schedule">, "at" | "cron" | "timeZone">;

export const REPEATS: Record<Repeat, string> = {
  once: "Once",
  daily: "Every day",
  weekdays: "Every weekday",
  weekly: "Every week",
  cron: "By a cron expression",
};

/** In cron's order. */
export const DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

export const localZone = (): string => Intl.DateTimeFormat().resolvedOptions().timeZone;

/** Reads the form's fields, whose times are in the browser's zone. */
export function timingOf(repeat: Repeat, field: (name: string) => string): Timing {
  if (repeat === "once") {
    const at = new Date(field("at"));
    if (!(at.getTime() > Date.now())) throw new Error("Choose a time that is still to come.");
    return { at: at.toISOString() };
  }
  if (repeat === "cron") return { cron: field("cron"), timeZone: localZone() };
  const [hour, minute] = field("time").split(":").map(Number);
  const days = { daily: "*", weekdays: "1-5", weekly: field("day") }[repeat];
  return { cron: `${minute} ${hour} * * ${days}`, timeZone: localZone() };
}

/** In words where the form could have made it, and otherwise as it was written. */
export function repeatOf({ cron, timeZone }: Schedule): string {
  if (cron === undefined) return "Once";
  const [, minute, hour, days] = /^(\d\d?) (\d\d?) \* \* (\*|1-5|[0-6])$/.exec(cron) ?? [];
  if (!minute || !hour) return `${cron} (${timeZone})`;
  const day = days === "*" ? "day" : days === "1-5" ? "weekday" : DAYS[Number(days)];
  return `Every ${day} at ${hour.padStart(2, "0")}:${minute.padStart(2, "0")} (${timeZone})`;
}

/** An hour from now, as a `datetime-local` field takes it. */
export function inAnHour(): string {
  const then = new Date(Date.now() + 3_600_000);
  return new Date(then.getTime() - then.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
