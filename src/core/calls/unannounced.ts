import {
  awaitsAnswer,
  isSettled,
  pendingApprovalOf,
  type ToolPart,
  toolCallOf,
} from "../fold/tool-parts.ts";
import type { Chunk, Effect } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import { findCall, openTurn, toolPartsOf, turnRecord } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import { putEffect, runningEffects, withStatus } from "./ledger.ts";
import { unknownOutcomeText } from "./wording.ts";

/**
 * Some calls run without being announced: those of an outside agent, a provider, or a tool that did not
 * go through `turn.tools`. The ledger follows their chunks instead (E1).
 */
export function trackUnannouncedCalls(change: Change, chunks: Chunk[]): void {
  const ids = chunks.flatMap((chunk) =>
    "toolCallId" in chunk && chunk.type !== "tool-input-error" ? chunk.toolCallId : [],
  );
  for (const id of new Set(ids)) trackUnannouncedCall(change, id);
}

export function trackUnannouncedCall(change: Change, toolCallId: string): void {
  const turn = openTurn(change);
  const messageId = mustExist(change.draft, "the draft").id;
  const newest = findCall(change, toolCallId);
  if (!newest || !isUnannounced(change, newest)) return;
  const parts = toolPartsOf(change).filter((part) => part.toolCallId === toolCallId);
  for (const [index, part] of parts.entries()) {
    if (!isUnannounced(change, part)) continue;
    const id = `${messageId}.${index + 1}.${toolCallId}`;
    const status = statusFromPart(part);
    const known = change.records.effects.get(id)?.effect.status;
    if (status === known || (known ?? "running") !== "running") continue;
    if (status === undefined) {
      dropEffect(change, id);
      continue;
    }
    turn.hasUnannouncedCall = true;
    if (known === undefined) change.head.counts.effects++;
    const { toolName: tool, input = null } = toolCallOf(part);
    const record = {
      effect: { id, turnId: turn.id, tool, input, status },
      messageId,
      toolCallId,
      uses: [{ turnId: turn.id, inputId: turnRecord(change, turn.id).turn.inputId }],
      runs: [],
    };
    const output = status === "done" ? part.output : undefined;
    putEffect(change, withStatus(record, status, output), part);
  }
}

/** Marks an error from an unannounced call that had started, because the call may have taken effect (E8). */
export function withUnknownOutcome(
  session: SessionData,
  chunk: Chunk & { type: "tool-output-error" },
): Chunk {
  const part = findCall(session, chunk.toolCallId);
  const hadStarted = part && isUnannounced(session, part) && statusFromPart(part) === "running";
  if (!hadStarted || chunk.providerMetadata?.stet?.nothingHappened) return chunk;
  const providerMetadata = { ...chunk.providerMetadata, stet: { outcomeUnknown: true } };
  // A provider's own tool reports errors in a form that must go back to it unchanged.
  const errorText = part.providerExecuted ? chunk.errorText : unknownOutcomeText(chunk.errorText);
  return { ...chunk, errorText, providerMetadata };
}

/**
 * Deletes the effects of unannounced calls that turn out not to have started. Either the run has finished and
 * left them to a client, or the runner has begun to announce `tool`.
 */
export function dropUnstartedEffects(change: Change, tool?: string): void {
  for (const { effect, messageId, toolCallId } of runningEffects(change)) {
    const part = findCall(change, toolCallId);
    const isOpenAndUnannounced = effect.id.startsWith(messageId) && part && awaitsAnswer(part);
    if (isOpenAndUnannounced && effect.tool === (tool ?? effect.tool))
      dropEffect(change, effect.id);
  }
}

function dropEffect(change: Change, effectId: string): void {
  change.records.effects.delete(effectId);
  change.emit({ type: "effect-dropped", effectId });
}

function isUnannounced(session: SessionData, part: ToolPart): boolean {
  const { announced, client } = openTurn(session).attempt.tools;
  const { toolName } = toolCallOf(part);
  return !announced.includes(toolName) && !client.includes(toolName);
}

/** Undefined for a call that cannot have started. */
function statusFromPart(part: ToolPart): Effect["status"] | undefined {
  if (pendingApprovalOf(part)) return undefined;
  if (part.state === "output-error") {
    return part.resultProviderMetadata?.stet?.outcomeUnknown ? "unknown" : "failed";
  }
  if (part.state === "output-available") return isSettled(part) ? "done" : "running";
  return part.state === "input-available" || part.approval?.approved ? "running" : undefined;
}
