import type { Message } from "./types.ts";

export const FIRING_PREFIX = "firing-";

/** Whether a schedule sent this message, and not its author by hand (J2). */
export function isFiring({ id, to }: Pick<Message, "id" | "to">): boolean {
  return to === "agent" && id.startsWith(FIRING_PREFIX);
}
