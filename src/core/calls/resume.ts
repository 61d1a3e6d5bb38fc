import { patched } from "../fold/fold-part.ts";
import { type ToolPart, toolCallOf } from "../fold/tool-parts.ts";
import { markFilesSeen } from "../memory/workspace-notes.ts";
import type { Change } from "../session/change.ts";
import { emitOutput, findCall, openTurn } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import { RESUMED_CALL_PREFIX, type Wait } from "../session/waits.ts";
import { pick } from "../view/outside.ts";
import { emitDecision } from "./approvals.ts";
import { putEffect } from "./ledger.ts";
import { trackUnannouncedCall } from "./unannounced.ts";
import { tellOutcome } from "./wait-notes.ts";
import { partOfWait } from "./waits.ts";

/** Tells the model that a call which it knows as pending has been decided. Call it before `resumeCall`. */
export function tellDecided(change: Change, wait: Wait): void {
  const { toolName: tool } = toolCallOf(partOfWait(change, wait));
  tellOutcome(change, { approvalId: wait.id, tool, effectId: wait.task?.effectId }, "decided");
}

/**
 * Starts the new draft with the saved call of an answered wait, under a new id and with its decision.
 * The run then executes it as it does any approved call (O3).
 */
export function resumeCall(change: Change, wait: Wait): void {
  markFilesSeen(change, wait.saved?.filesSeenThrough ?? 0);
  const { part, isAnnounced } = mustExist(wait.saved, "a saved call");
  const decision = mustExist(wait.decision, "a decision");
  const { toolName, input } = toolCallOf(part);
  const toolCallId = RESUMED_CALL_PREFIX + change.newId().replaceAll("-", "");
  const { inputSchemaInput, requestReason } = part.approval ?? {};
  const dynamic = part.type === "dynamic-tool" || undefined;
  const call = patched({ toolCallId, toolName, input }, { dynamic });
  if (isAnnounced) openTurn(change).attempt.tools.announced.push(toolName);
  emitOutput(change, [
    { type: "start-step" },
    { type: "tool-input-available", ...call, ...pick(part, "title", "providerExecuted") },
    patched(
      { type: "tool-approval-request", approvalId: wait.id, toolCallId },
      { inputSchemaInput, reason: requestReason },
    ),
  ]);
  const resumed = (): ToolPart => mustExist(findCall(change, toolCallId), "the resumed call");
  emitDecision(change, resumed(), decision);
  // The person was warned that the call repeats this effect, so the approval covers that (E6).
  const repeated = part.effectId && change.records.effects.get(part.effectId);
  if (repeated) putEffect(change, repeated, resumed());
  if (decision.approved && change.settings.actsUnasked) trackUnannouncedCall(change, toolCallId);
}
