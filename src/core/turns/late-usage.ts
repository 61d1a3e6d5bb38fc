import { addJob } from "../jobs/jobs.ts";
import type { Usage } from "../protocol/types.ts";
import { addUsage } from "../protocol/usage.ts";
import type { Change } from "../session/change.ts";
import { turnRecord } from "../session/open-turn.ts";

// A child can use tokens after its turn has ended. `onTurnEnd` gets those with the same user's next attempt (G5).

export function addLateUsage(change: Change, turnId: string, added: Usage): void {
  const userId = turnRecord(change, turnId).user.id;
  const usage = addUsage(takeLateUsage(change, userId), added);
  change.head.lateUsages = [...(change.head.lateUsages ?? []), { userId, turnId, usage }];
}

export function takeLateUsage({ head }: Change, userId: string): Usage | undefined {
  const own = head.lateUsages?.find((late) => late.userId === userId);
  head.lateUsages = head.lateUsages?.filter((late) => late !== own);
  return own?.usage;
}

/** For a session that is being deleted, and so has no next attempt. */
export function reportLateUsage(change: Change): void {
  const { id: sessionId, lateUsages = [] } = change.head;
  for (const { turnId, usage } of change.settings.hasTurnEndHook ? lateUsages : []) {
    const { turn, user, metadata } = turnRecord(change, turnId);
    const ending = { sessionId, turn, messageId: null, usage, user, metadata, late: true as const };
    addJob(change, `turn:${turnId}:late`, { kind: "onTurnEnd", ending });
  }
}
