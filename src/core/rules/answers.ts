import { mayDecide } from "../access.ts";
import type { Change, Session } from "../change.ts";
import type { CommandBody } from "../commands.ts";
import { refuse } from "../errors.ts";
import { FIXED_LIMITS } from "../limits.ts";
import { fitPage } from "../pages.ts";
import { isSettled, isToolPart, type ToolPart, toolCallOf } from "../tool-parts.ts";
import type { Part, User } from "../types.ts";
import { denial, emitOutput } from "./closing.ts";
import { appendChunks } from "./output.ts";
import { openTurn, startRun } from "./turns.ts";
import { trackUnaskedCall } from "./unasked-calls.ts";

export function toolPartsOf({ draft }: Session): ToolPart[] {
  return draft?.parts.filter(isToolPart) ?? [];
}

/** The newest call in the draft with this id. A provider may have used the id before (E5). */
export function findCall({ draft }: Session, toolCallId: string): ToolPart | undefined {
  return draft?.parts.findLast(
    (part): part is ToolPart => isToolPart(part) && part.toolCallId === toolCallId,
  );
}

/** Once its run has finished, a call in one of these states waits for a person (T7). */
export function isOwed(part: ToolPart): boolean {
  return (
    part.state === "approval-requested" ||
    (part.state === "input-available" && !part.providerExecuted)
  );
}

/** E4. The arguments that run are the stored ones: a decision carries none. */
export function approve(change: Change, body: CommandBody<"approve">, user: User): void {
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
}

export function answerClientTool(change: Change, body: CommandBody<"tool-result">): void {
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
function wasRecent({ records }: Session, matches: (part: ToolPart) => boolean): boolean {
  const hasMatch = (parts: Part[] = []): boolean => parts.filter(isToolPart).some(matches);
  const { pageMessages } = FIXED_LIMITS;
  const replies = records.entries
    .before(Number.MAX_SAFE_INTEGER, pageMessages)
    .filter(({ role }) => role === "assistant");
  return fitPage(replies, pageMessages).items.some(({ position }) =>
    hasMatch(records.entries.get(position).message?.parts),
  );
}
