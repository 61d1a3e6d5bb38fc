import type { Giver } from "../commands/row.ts";
import { refuse } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Empty, Part } from "../protocol/types.ts";
import { mayDecide } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { fitPage } from "../view/pages.ts";
import { isOwed, isSettled, isToolPart, type ToolPart, toolCallOf } from "../view/tool-parts.ts";
import { denial } from "./closing.ts";
import { emitOutput, findCall, openTurn, toolPartsOf } from "./open-turn.ts";
import { appendChunks } from "./output.ts";
import { startRun } from "./turns.ts";
import { trackUnaskedCall } from "./unasked-calls.ts";

/** E4. The arguments that run are the stored ones: a decision carries none. */
export function approve(
  change: Change,
  body: { approvalId: string; approved: boolean; reason?: string },
  { user }: Giver,
): Empty {
  const { approvalId, approved, reason } = body;
  const matches = (part: ToolPart): boolean => part.approval?.id === approvalId;
  const part = toolPartsOf(change).findLast(matches);
  if (part?.state !== "approval-requested") {
    if (part || wasRecent(change, matches)) refuse("conflict", "That approval is no longer open.");
    refuse("not_found", "There is no such approval.");
  }
  if (!mayDecide(change, { user }, toolCallOf(part))) {
    refuse("forbidden", "You may not decide this approval.");
  }
  const response = { type: "tool-approval-response", approvalId, approved, reason } as const;
  emitOutput(change, approved ? [response] : denial(part, reason));
  change.emit({ type: "approval-decided", approvalId, decidedBy: user.id });
  answered(change);
  return {};
}

export function answerClientTool(
  change: Change,
  body: { toolCallId: string; output?: unknown; errorText?: string },
): Empty {
  const { toolCallId, output, errorText } = body;
  if ((output === undefined) === (errorText === undefined)) {
    refuse("invalid", "Give either output or errorText.");
  }
  const part = findCall(change, toolCallId);
  if (!part || isSettled(part)) {
    const known = part || wasRecent(change, (old) => old.toolCallId === toolCallId);
    if (known) refuse("conflict", "That call already has a result.");
    refuse("not_found", "There is no such call.");
  }
  const { phase, attempt } = openTurn(change);
  const declared = attempt.tools.client.includes(toolCallOf(part).toolName);
  const ready = part.state === "input-available" || (declared && part.approval?.approved === true);
  if (!ready || part.providerExecuted) refuse("failed_precondition", "That call awaits no result.");
  // Until the run finishes, an undeclared tool may be one that the runner is still running.
  if (phase === "running" && !declared) refuse("busy", "That call is not waiting for a client.");
  appendChunks(change, [
    errorText === undefined
      ? { type: "tool-output-available", toolCallId, output }
      : { type: "tool-output-error", toolCallId, errorText },
  ]);
  answered(change);
  return {};
}

/** Of several pages that could run a client tool, the first to ask does. Its claim lapses if it is slow. */
export function claimCall(
  change: Change,
  { toolCallId }: { toolCallId: string },
): { claimed: boolean } {
  const part = findCall(change, toolCallId);
  if (!part || isSettled(part)) return { claimed: false };
  const { attempt } = openTurn(change);
  const live = (attempt.claims ?? []).filter(({ until }) => until > change.now);
  if (live.some((claim) => claim.toolCallId === toolCallId)) return { claimed: false };
  attempt.claims = [...live, { toolCallId, until: change.now + FIXED_LIMITS.callClaimMs }];
  return { claimed: true };
}

/** E5. The turn goes on once, after the last answer that it waits for. */
function answered(change: Change): void {
  const turn = openTurn(change);
  if (turn.phase === "running") turn.attempt.answered = true;
  else if (!toolPartsOf(change).some(isOwed)) resume(change);
}

export function resume(change: Change): void {
  if (toolPartsOf(change).some((part) => awaitsClient(change, part))) return;
  startRun(change);
  for (const part of toolPartsOf(change)) {
    if (part.state === "approval-responded") trackUnaskedCall(change, part.toolCallId);
  }
}

/** A client tool that needed approval is still owed its result once it has been approved. */
function awaitsClient(change: Change, part: ToolPart): boolean {
  const { client } = openTurn(change).attempt.tools;
  return part.state === "approval-responded" && client.includes(toolCallOf(part).toolName);
}

/** Tells a late answer from one to a call that never was. It looks back one page, to stay cheap. */
function wasRecent({ records }: SessionData, matches: (part: ToolPart) => boolean): boolean {
  const hasMatch = (parts: Part[] = []): boolean => parts.filter(isToolPart).some(matches);
  const { pageMessages } = FIXED_LIMITS;
  const replies = records.entries
    .before(Number.MAX_SAFE_INTEGER, pageMessages)
    .filter(({ role }) => role === "assistant");
  return fitPage(replies, pageMessages).items.some(({ position }) =>
    hasMatch(records.entries.get(position).message?.parts),
  );
}
