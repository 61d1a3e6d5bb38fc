import type { Context } from "../protocol/types.ts";
import type { SessionData } from "../session/change.ts";
import { type ContextPlan, isSummaryBehind } from "../session/context.ts";

/** A plan as readers see it (M1). A message is listed once, with the first reason that it got. */
export function contextOf({ records }: SessionData, plan: ContextPlan): Context {
  const { start, firstMessageId, summary, omissions } = plan;
  const steps = plan.steps && plan.steps.from >= start ? plan.steps : undefined;
  const lacksSteps = steps && (isSummaryBehind(steps) || steps.summary?.partial);
  const cutReply = lacksSteps ? [{ messageId: steps.messageId, reason: "too_large" } as const] : [];
  const missing = [...(summary?.leftOut ?? []), ...omissions, ...cutReply];
  const texts = [summary, steps?.summary].flatMap((made) => made?.text ?? []);
  const byMessage = Map.groupBy(missing, ({ messageId }) => messageId);
  const lastCut = start > 0 ? records.entries.link(start).parent : 0;
  const hasGap = lacksSteps || summary?.partial || lastCut > (summary?.through ?? 0);
  return {
    firstMessageId,
    summary: texts.length > 0 ? texts.join("\n\n") : null,
    leftOut: [...byMessage.values()].flatMap((same) =>
      same.slice(0, 1).map(({ messageId, reason }) => ({ messageId, reason })),
    ),
    ...(hasGap && { gap: true }),
  };
}
