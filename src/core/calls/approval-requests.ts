import { isSettled, toolCallOf } from "../fold/tool-parts.ts";
import { isSameCall } from "../protocol/fingerprint.ts";
import type { Chunk } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { announcesTool, emitOutput, findCall, openTurn } from "../session/open-turn.ts";
import type { EffectRecord } from "../session/records.ts";
import { pendingResult, withdrawBackgroundWait } from "./background.ts";
import { putEffect, signaturesOfPart } from "./ledger.ts";
import { repeatWarning } from "./repeats.ts";
import { backgroundWaits, partOfWait } from "./waits.ts";

/** A model that only asks again for a pending call is run this many more times, and then the turn ends. */
const RUNS_AFTER_REPEATED_REQUEST = 2;

/**
 * Adds a request for an approval to the draft. It warns of an effect that the call would repeat (E6,
 * E11). If the same call already waits in the background, nobody is asked a second time (O3).
 */
export function requestApproval(
  change: Change,
  chunk: Chunk & { type: "tool-approval-request" },
): void {
  const { approvalId, toolCallId, isAutomatic } = chunk;
  const asked = findCall(change, toolCallId);
  if (!asked || isAutomatic || isSettled(asked)) {
    emitRequest(change, chunk);
    return;
  }
  const call = signaturesOfPart(asked, chunk.inputSchemaInput);
  const waits = backgroundWaits(change).filter(({ kind }) => kind === "approval");
  const same = waits.find((wait) => isSameCall(signaturesOfPart(partOfWait(change, wait)), call));
  if (same) {
    answerAsPending(change, toolCallId, same.id);
    return;
  }
  // An outside agent chooses these ids. If it uses one again, only its newer request can be answered.
  const replaced = waits.find(({ id }) => id === approvalId);
  if (replaced) withdrawBackgroundWait(change, replaced);
  const warning = repeatWarning(change, asked, call, announcesTool(change, asked));
  const reason = warning ? `${warning.text} ${chunk.reason ?? ""}`.trim() : chunk.reason;
  emitRequest(change, { ...chunk, reason }, warning?.record);
}

function emitRequest(
  change: Change,
  chunk: Chunk & { type: "tool-approval-request" },
  repeated?: EffectRecord,
): void {
  emitOutput(change, [chunk]);
  const part = findCall(change, chunk.toolCallId);
  if (part?.state !== "approval-requested") return;
  if (repeated) putEffect(change, repeated, part);
  const { approvalId } = chunk;
  change.emit({ type: "approval-requested", approvalId, call: toolCallOf(part), canDecide: false });
}

function answerAsPending(change: Change, toolCallId: string, waitId: string): void {
  const { attempt, run } = openTurn(change);
  emitOutput(change, [pendingResult(toolCallId, waitId)]);
  run.hasUnreadAnswer ||= ++attempt.repeatedRequests <= RUNS_AFTER_REPEATED_REQUEST;
}
