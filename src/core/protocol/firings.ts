import { fingerprint } from "./fingerprint.ts";
import type { Message, Schedule } from "./types.ts";

const PREFIX = "firing-";

/** The id of a firing's input. It is the same however often the job runs. */
export function firingId({ id, nextAt }: Schedule): string {
  return PREFIX + fingerprint([id, nextAt]).slice(0, 32);
}

export function isFiring({ id, to }: Pick<Message, "id" | "to">): boolean {
  return to === "agent" && id.startsWith(PREFIX);
}
