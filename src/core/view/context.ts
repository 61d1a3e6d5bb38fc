import type { Context } from "../protocol/types.ts";
import type { ContextPlan } from "../session/context.ts";

/** M1. A plan as readers see it. A message is listed once, with the first reason that it got. */
export function contextOf({ firstMessageId, summary, omissions }: ContextPlan): Context {
  const byMessage = Map.groupBy(omissions, ({ messageId }) => messageId);
  return {
    firstMessageId,
    summary: summary?.text ?? null,
    leftOut: [...byMessage.values()].flatMap((same) =>
      same.slice(0, 1).map(({ messageId, reason }) => ({ messageId, reason })),
    ),
  };
}
