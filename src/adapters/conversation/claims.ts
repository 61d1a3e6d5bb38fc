import type { SessionHandle } from "../../actors/handle.ts";
import { currentStep } from "../../core/fold/fold-part.ts";
import { isSettled, isToolPart } from "../../core/fold/tool-parts.ts";
import { unless } from "./conversation.ts";
import type { Progress } from "./follow.ts";

/**
 * A stock client runs any call that it is sent. So a page that joins a turn which it did not set
 * going claims each open call, and those that another page has claimed are `withheld` from it.
 */
export async function* claiming(
  session: SessionHandle,
  followed: AsyncIterable<Progress>,
): AsyncGenerator<Progress> {
  const claims = new Map<string, boolean>();
  for await (const progress of followed) {
    if (progress.type !== "reply") {
      yield progress;
      continue;
    }
    const { parts } = progress.message;
    const withheld = new Set<string>();
    for (const part of parts.slice(currentStep(parts)).filter(isToolPart)) {
      const { toolCallId, state, providerExecuted } = part;
      // A provider may use the id again, for a call that needs a claim of its own.
      if (isSettled(part)) claims.delete(toolCallId);
      if (isSettled(part) || providerExecuted || state === "approval-requested") continue;
      if (!claims.has(toolCallId)) {
        const claim = session.command({ type: "claim-call", toolCallId });
        claims.set(toolCallId, (await unless("forbidden", claim))?.claimed ?? false);
      }
      if (!claims.get(toolCallId)) withheld.add(toolCallId);
    }
    yield { ...progress, withheld };
  }
}
