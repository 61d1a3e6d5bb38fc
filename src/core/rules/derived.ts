import type { SessionEvent } from "../protocol/events.ts";
import type { Change } from "../session/change.ts";
import type { Head } from "../session/head.ts";
import { statusOf } from "../session/head.ts";
import { updateDirectory } from "./directory.ts";

const ACTIVITY = new Set<SessionEvent["type"]>([
  "message",
  "turn-started",
  "turn-ended",
  "reverted",
]);
const LISTED = new Set<SessionEvent["type"]>([...ACTIVITY, "status", "title", "access-changed"]);

/** Adds what follows from any change, whichever rule made it: the status, and the members' lists. */
export function addDerived(change: Change, before: Head): void {
  const { head, events } = change;
  if (head.life !== "live") return;
  const status = statusOf(head);
  if (status !== statusOf(before)) {
    change.emit({ type: "status", status });
    // A reply that waits for a person is news to them, though its message has not settled.
    if (status === "waiting") for (const member of head.members) member.unreadSeq = change.seq;
  }
  if (events.some(({ type }) => ACTIVITY.has(type))) head.updatedAt = change.now;
  if (events.some(({ type }) => LISTED.has(type))) {
    for (const member of head.members) updateDirectory(change, member);
  }
}
