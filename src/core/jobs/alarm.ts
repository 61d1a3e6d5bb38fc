import type { SessionData } from "../session/change.ts";
import { liveEpoch } from "../session/head.ts";

/** When the alarm must next fire, or null if the session may sleep for ever (C1). */
export function nextAlarm(
  { head, now, settings }: SessionData,
  socketExpiry: number | null,
): number | null {
  const times = [
    liveEpoch(head) === null ? null : now + settings.watchIntervalMs,
    head.lease?.holder?.expiresAt,
    head.lease?.claimBy,
    head.jobsDueAt,
    socketExpiry,
  ].filter((time) => typeof time === "number");
  return times.length === 0 ? null : Math.min(...times);
}
