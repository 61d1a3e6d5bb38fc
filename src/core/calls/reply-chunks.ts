import { noteModel } from "../context/model-use.ts";
import { keepTrial } from "../context/refusals.ts";
import { sum } from "../context/tokens.ts";
import type { InlineFiles } from "../files/inline.ts";
import { storingFiles } from "../files/store.ts";
import { isVisible } from "../fold/fold.ts";
import { isSettled, toolCallOf } from "../fold/tool-parts.ts";
import { setState } from "../memory/entries.ts";
import { refuse } from "../protocol/errors.ts";
import { jsonBytes, requireDepth } from "../protocol/json.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import { mcpErrorText } from "../protocol/mcp.ts";
import { redact } from "../protocol/redact.ts";
import type { Report } from "../protocol/reports.ts";
import { INCOMPLETE } from "../protocol/reports.ts";
import type { Chunk } from "../protocol/types.ts";
import { addUsage } from "../protocol/usage.ts";
import type { Change } from "../session/change.ts";
import { emitOutput, findCall, openTurn } from "../session/open-turn.ts";
import { stored } from "../session/records.ts";
import { parkedTwin, pendingResult } from "./background.ts";
import { putEffect, signaturesOfPart } from "./ledger.ts";
import { repeatWarning } from "./repeats.ts";
import { trackUnaskedCalls, withDoubt } from "./unannounced.ts";

const PENDING_RUNS = 2;

type Progress = Pick<Report<"append">, "chunks" | "state" | "usage" | "tools" | "model">;

/** Adds what a live run has produced. A batch of deltas changes nothing but the draft. */
export function append(change: Change, progress: Progress): void {
  const { chunks = [], state, usage, tools, model } = progress;
  const turn = openTurn(change);
  const { attempt } = turn;
  if (model) noteModel(change, model);
  if (chunks.some(isVisible)) keepTrial(change);
  if (tools) attempt.tools = tools;
  appendChunks(
    change,
    chunks.flatMap((chunk) => note(change, chunk)),
  );
  if (state !== undefined) setState(change, state);
  if (usage) {
    attempt.usage = addUsage(attempt.usage, usage);
    attempt.countedParts = change.draft?.parts.length;
  }
  // C5. The draft is this attempt's own, so all of its text is new.
  if (turn.retries > 0 && textChars(change) >= FIXED_LIMITS.progressChars) turn.retries = 0;
}

function textChars({ draft }: Change): number {
  return sum(draft?.parts ?? [], (part) => (part.type === "text" ? part.text.length : 0));
}

export function appendChunks(change: Change, given: Chunk[]): void {
  if (given.length === 0) return;
  const { replyBytes, replyParts, jsonDepth } = change.settings.limits;
  for (const chunk of given)
    for (const value of Object.values(chunk)) requireDepth(value, jsonDepth);
  const chunks = storeReplyFiles(change, (inline) =>
    given.map((chunk) => (mayHoldFiles(chunk) ? inline.fromPart(chunk) : chunk)),
  );
  const bytes = jsonBytes(chunks);
  if (!hasRoom(change, bytes)) {
    refuse("too_large", `The reply is over the limit of ${replyBytes} bytes.`);
  }
  change.draftBytes += bytes;
  const isRunning = openTurn(change).phase === "running";
  // Two kinds of chunk are judged by their call, which the chunks before them may have made.
  let start = 0;
  for (const [index, chunk] of chunks.entries()) {
    if (chunk.type !== "tool-approval-request" && chunk.type !== "tool-output-error") continue;
    emitOutput(change, chunks.slice(start, index));
    start = index + 1;
    if (chunk.type === "tool-approval-request") requestApproval(change, chunk);
    else emitOutput(change, [isRunning ? withDoubt(change, chunk) : chunk]);
  }
  emitOutput(change, chunks.slice(start));
  if (stored(change.draft, "the draft").parts.length > replyParts) {
    refuse("too_large", `The reply has more than ${replyParts} parts.`);
  }
  trackUnaskedCalls(change, chunks);
}

/** A call's input stays as the model wrote it, and a transient part is not kept. */
function mayHoldFiles(chunk: Chunk): boolean {
  if ("data" in chunk) return !chunk.transient;
  return /^(file|reasoning-file|steering-message|tool-output-available)$/.test(chunk.type);
}

/** F1. The runner holds a reply's files until it ends, so they count against its limit. */
export function storeReplyFiles<T>(change: Change, take: (inline: InlineFiles) => T): T {
  return storingFiles(change, (inline) => {
    const taken = take(inline);
    const attempt = change.head.turn?.attempt;
    if (attempt && inline.bytes > 0) attempt.fileBytes = (attempt.fileBytes ?? 0) + inline.bytes;
    return taken;
  });
}

/** O3. The model runs again to read that answer, but not for ever if it only asks again. */
function answerPending(change: Change, toolCallId: string, approvalId: string): void {
  const { attempt } = openTurn(change);
  emitOutput(change, [pendingResult(toolCallId, approvalId)]);
  attempt.pendingAnswers = (attempt.pendingAnswers ?? 0) + 1;
  attempt.answered ||= attempt.pendingAnswers <= PENDING_RUNS;
}

/** E6. Whoever asked for the approval, it says so if the call may have happened already. */
function requestApproval(change: Change, chunk: Chunk & { type: "tool-approval-request" }): void {
  const { approvalId, toolCallId, isAutomatic } = chunk;
  const asked = findCall(change, toolCallId);
  const call = asked && !isAutomatic ? signaturesOfPart(asked, chunk.inputSchemaInput) : undefined;
  const twin = asked && call && !isSettled(asked) ? parkedTwin(change, call) : undefined;
  if (twin) {
    answerPending(change, toolCallId, twin.id);
    return;
  }
  const { announced } = openTurn(change).attempt.tools;
  const warning =
    asked &&
    call &&
    repeatWarning(change, asked, call, announced.includes(toolCallOf(asked).toolName));
  const reason = warning ? `${warning.text} ${chunk.reason ?? ""}`.trim() : chunk.reason;
  emitOutput(change, [{ ...chunk, reason }]);
  const part = findCall(change, toolCallId);
  if (part?.state !== "approval-requested") return;
  if (warning) putEffect(change, warning.record, part);
  change.emit({ type: "approval-requested", approvalId, call: toolCallOf(part), canDecide: false });
}

/** The running count includes what has since been replaced, so it is checked before it refuses. */
export function hasRoom(change: Change, bytes: number): boolean {
  const { parts, metadata } = change.draft ?? {};
  const fileBytes = change.head.turn?.attempt.fileBytes ?? 0;
  const room = change.settings.limits.replyBytes - fileBytes - bytes;
  if (change.draftBytes > room) change.draftBytes = jsonBytes([parts, metadata]);
  return change.draftBytes <= room;
}

/** Notes what a chunk says about the attempt, and returns what of it belongs in the log. */
function note(change: Change, chunk: Chunk): Chunk[] {
  const turn = openTurn(change);
  const { attempt } = turn;
  switch (chunk.type) {
    case "start":
      return [{ ...chunk, messageId: change.draft?.id }];
    case "finish-step":
      turn.retries = 0;
      return [chunk];
    case "finish":
      attempt.finishReason = chunk.finishReason;
      return [chunk];
    case "error":
      attempt.failure ??= { code: "provider_error", message: redact(chunk.errorText) };
      return [];
    case "tool-output-available": {
      const { toolCallId, output, preliminary, providerExecuted } = chunk;
      const errorText = preliminary || providerExecuted ? undefined : mcpErrorText(output);
      if (errorText === undefined) return [chunk];
      return [{ type: "tool-output-error", toolCallId, errorText: redact(errorText) }];
    }
    case "abort":
      attempt.failure ??= INCOMPLETE;
      return [];
    default:
      return [chunk];
  }
}
