import {
  isOwed,
  isSettled,
  pendingApprovalOf,
  type ToolPart,
  toolCallOf,
} from "../fold/tool-parts.ts";
import type { Chunk, Effect } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import { findCall, openTurn, toolPartsOf, turnRecord } from "../session/open-turn.ts";
import { stored } from "../session/records.ts";
import { putEffect, runningEffects, withStatus } from "./ledger.ts";
import { unknownOutcomeText } from "./wording.ts";

const MOVES_A_CALL = new Set<Chunk["type"]>([
  "tool-input-available",
  "tool-approval-request",
  "tool-approval-response",
  "tool-output-available",
  "tool-output-error",
  "tool-output-denied",
]);

/** E1. A runner that does not announce a call runs it unasked, so the ledger follows its chunks. */
export function trackUnaskedCalls(change: Change, chunks: Chunk[]): void {
  const moved = chunks.filter(({ type }) => MOVES_A_CALL.has(type));
  const ids = new Set(moved.flatMap((chunk) => ("toolCallId" in chunk ? chunk.toolCallId : [])));
  if (openTurn(change).phase === "running") for (const id of ids) trackUnaskedCall(change, id);
}

export function trackUnaskedCall(change: Change, toolCallId: string): void {
  const turn = openTurn(change);
  const messageId = stored(change.draft, "the draft").id;
  const parts = toolPartsOf(change).filter((part) => part.toolCallId === toolCallId);
  for (const [index, part] of parts.entries()) {
    if (!isUnasked(change, part)) continue;
    const id = `${messageId}.${index + 1}.${toolCallId}`;
    const status = unaskedStatus(part);
    const known = change.records.effects.get(id)?.effect.status;
    if (status === known || (known ?? "running") !== "running") continue;
    if (status === undefined) {
      dropEffect(change, id);
      continue;
    }
    turn.actedUnasked = true;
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

/** E8. An error from a call that had started unasked leaves its outcome unknown, and says so. */
export function withDoubt(
  session: SessionData,
  chunk: Chunk & { type: "tool-output-error" },
): Chunk {
  const part = findCall(session, chunk.toolCallId);
  const hadStarted = part && isUnasked(session, part) && unaskedStatus(part) === "running";
  if (!hadStarted || chunk.providerMetadata?.stet?.nothingHappened) return chunk;
  const providerMetadata = { ...chunk.providerMetadata, stet: { outcomeUnknown: true } };
  // A provider's own tool reports errors in a form that must go back to it unchanged.
  const errorText = part.providerExecuted ? chunk.errorText : unknownOutcomeText(chunk.errorText);
  return { ...chunk, errorText, providerMetadata };
}

/**
 * Open calls that were recorded as running unasked have not started after all: the run has finished
 * and left them to a client, or has begun to announce their `tool`.
 */
export function dropUnstartedEffects(change: Change, tool?: string): void {
  for (const { effect, messageId, toolCallId } of runningEffects(change)) {
    const part = findCall(change, toolCallId);
    const isOpenUnasked = effect.id.startsWith(messageId) && part && isOwed(part);
    if (isOpenUnasked && effect.tool === (tool ?? effect.tool)) dropEffect(change, effect.id);
  }
}

function dropEffect(change: Change, effectId: string): void {
  change.records.effects.delete(effectId);
  change.emit({ type: "effect-dropped", effectId });
}

function isUnasked(session: SessionData, part: ToolPart): boolean {
  const { announced, client } = openTurn(session).attempt.tools;
  const { toolName } = toolCallOf(part);
  return !announced.includes(toolName) && !client.includes(toolName);
}

/** Undefined for a call that cannot have started. */
function unaskedStatus(part: ToolPart): Effect["status"] | undefined {
  if (pendingApprovalOf(part)) return undefined;
  if (part.state === "output-error") {
    return part.resultProviderMetadata?.stet?.outcomeUnknown ? "unknown" : "failed";
  }
  if (part.state === "output-available") return isSettled(part) ? "done" : "running";
  return part.state === "input-available" || part.approval?.approved ? "running" : undefined;
}
