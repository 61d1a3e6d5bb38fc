import * as z from "zod";
import type { Giver } from "../commands/row.ts";
import { nestedFiles } from "../files/nested.ts";
import { acceptFiles } from "../files/store.ts";
import {
  isOwed,
  isSettled,
  isToolPart,
  pendingApprovalOf,
  type ToolPart,
  toolCallOf,
} from "../fold/tool-parts.ts";
import { missing, refuse } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import { parse } from "../protocol/parse.ts";
import type { Chunk, Empty, Part, Role, ToolCall } from "../protocol/types.ts";
import { mayDecide } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { emitOutput, findCall, openTurn, toolPartsOf, turnRecord } from "../session/open-turn.ts";
import type { ParkedApproval } from "../session/records.ts";
import { startNext, yieldIfBlocking } from "../turns/inputs.ts";
import { startRun } from "../turns/turns.ts";
import { fitPage } from "../view/pages.ts";
import { withdrawParked } from "./background.ts";
import { denial } from "./closing.ts";
import { appendChunks } from "./reply-chunks.ts";
import { trackUnaskedCall } from "./unannounced.ts";

/** E4. The arguments that run are the stored ones: a decision carries none. */
export function approve(
  change: Change,
  body: { approvalId: string; approved: boolean; reason?: string },
  { user }: Giver,
): Empty {
  const { approvalId, approved, reason } = body;
  const { call, decide } = openApproval(change, approvalId);
  if (!mayDecide(change, { user }, call)) refuse("forbidden", "You may not decide this approval.");
  decide({ approved, reason, decidedBy: user.id });
  return {};
}

export function withdrawApproval(
  change: Change,
  { approvalId }: { approvalId: string },
  { user }: Giver,
): Empty {
  const { askedBy, withdraw } = openApproval(change, approvalId);
  if (askedBy !== user.id) refuse("forbidden", "Only whoever asked may withdraw an approval.");
  withdraw();
  return {};
}

/** O3. Its job is removed when it closes, but may have started by then. */
export function expireApproval(change: Change, approvalId: string): void {
  const reason = "Nobody decided in time.";
  findOpenApproval(change, approvalId)?.decide({ approved: false, reason });
}

type Decision = NonNullable<ParkedApproval["decision"]>;

/** An approval that is open, whether in the draft or parked. */
interface OpenApproval {
  call: ToolCall;
  askedBy: string;
  decide(decision: Decision): void;
  withdraw(): void;
}

function openApproval(change: Change, approvalId: string): OpenApproval {
  const open = findOpenApproval(change, approvalId);
  if (open) return open;
  const matches = (part: ToolPart): boolean =>
    (part.approval?.id ?? pendingApprovalOf(part)) === approvalId;
  const wasOpen = toolPartsOf(change).some(matches) || wasRecent(change, matches);
  return wasOpen ? refuse("conflict", "That approval is no longer open.") : missing("approval");
}

function findOpenApproval(change: Change, approvalId: string): OpenApproval | undefined {
  const part = toolPartsOf(change).findLast(({ approval }) => approval?.id === approvalId);
  if (part?.state === "approval-requested") {
    const decide = (decision: Decision): void => decideInDraft(change, part, decision);
    const askedBy = turnRecord(change, openTurn(change).id).user.id;
    const withdraw = (): void =>
      decide({ approved: false, reason: "It was withdrawn by whoever asked." });
    return { call: toolCallOf(part), askedBy, decide, withdraw };
  }
  const parked = change.records.approvals.get(approvalId);
  if (!parked || parked.decision) return undefined;
  return {
    call: parked.details.call,
    askedBy: parked.user.id,
    decide: (decision) => decideParked(change, parked, decision),
    withdraw: () => withdrawParked(change, parked),
  };
}

function decideInDraft(
  change: Change,
  part: ToolPart,
  { approved, reason, decidedBy }: Decision,
): void {
  const approvalId = part.approval?.id ?? "";
  const response = { type: "tool-approval-response", approvalId, approved, reason } as const;
  emitOutput(change, approved ? [response] : denial(part, reason));
  if (decidedBy !== undefined) change.emit({ type: "approval-decided", approvalId, decidedBy });
  answered(change);
}

/** O3. Its turn starts now, or as soon as the open one has ended. */
function decideParked(change: Change, parked: ParkedApproval, decision: Decision): void {
  const { head } = change;
  change.records.approvals.put({ ...parked, decision });
  head.parked = head.parked.map((each) =>
    each.id === parked.id ? { ...each, decided: true } : each,
  );
  change.emit({ type: "approval-closed", approvalId: parked.id });
  if (head.turn?.phase === "waiting") yieldIfBlocking(change);
  else if (!head.turn && !head.crash) startNext(change);
}

export function answerClientTool(
  change: Change,
  body: { toolCallId: string; output?: unknown; errorText?: string },
  { user, role }: Giver,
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
  const { toolName } = toolCallOf(part);
  requireExposed(change, part, role);
  const declared = attempt.tools.client.includes(toolName);
  const ready = part.state === "input-available" || (declared && part.approval?.approved === true);
  if (!ready || part.providerExecuted) refuse("failed_precondition", "That call awaits no result.");
  // Until the run finishes, an undeclared tool may be one that the runner is still running.
  if (phase === "running" && !declared) refuse("busy", "That call is not waiting for a client.");
  const { outputSchemas = {} } = attempt.tools;
  if (errorText === undefined && Object.hasOwn(outputSchemas, toolName)) {
    requireOutput(outputSchemas[toolName], output);
  }
  appendChunks(change, [
    errorText === undefined
      ? clientResult(toolCallId, acceptFiles(change, output, user))
      : { type: "tool-output-error", toolCallId, errorText },
  ]);
  answered(change);
  return {};
}

/** F2. A stored file is only a name in the output, so the model is given it beside that. */
function clientResult(toolCallId: string, output: unknown): Chunk {
  const files = nestedFiles(output).map((file) => ({ ...file, type: "file-url" }));
  if (files.length === 0) return { type: "tool-output-available", toolCallId, output };
  const value = [{ type: "text", text: JSON.stringify(output) }, ...files];
  const providerMetadata = { stet: { modelOutput: { type: "content", value } } };
  return { type: "tool-output-available", toolCallId, output, providerMetadata };
}

/** O2. */
function requireExposed({ settings }: SessionData, part: ToolPart, role: Role): void {
  if (role === "customer" && !settings.expose.has(`tool-${toolCallOf(part).toolName}`)) {
    refuse("forbidden", "That call is not a customer's to answer.");
  }
}

/** A schema that zod cannot read checks nothing, rather than refusing every result. */
function requireOutput(jsonSchema: object | undefined, output: unknown): void {
  let schema: z.ZodType;
  try {
    schema = z.fromJSONSchema(jsonSchema as z.core.JSONSchema.JSONSchema);
  } catch {
    return;
  }
  parse(z.object({ output: schema }), { output });
}

/** Of several pages that could run a client tool, the first to ask does. Its claim lapses if it is slow. */
export function claimCall(
  change: Change,
  { toolCallId }: { toolCallId: string },
  { role }: Giver,
): { claimed: boolean } {
  const part = findCall(change, toolCallId);
  if (!part || isSettled(part)) return { claimed: false };
  requireExposed(change, part, role);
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
