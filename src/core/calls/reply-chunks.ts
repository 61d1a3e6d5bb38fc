import type { InlineFiles } from "../files/inline.ts";
import { storingFiles } from "../files/store.ts";
import { refuse } from "../protocol/errors.ts";
import { jsonBytes, requireDepth } from "../protocol/json.ts";
import type { Chunk } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { isRunLive } from "../session/head.ts";
import { emitOutput } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import { requestApproval } from "./approval-requests.ts";
import { trackUnannouncedCalls, withUnknownOutcome } from "./unannounced.ts";
import { syncWaits } from "./waits.ts";

/**
 * Adds chunks from a runner or a client to the draft, within the reply's limits. Updates effects and waits to
 * match.
 */
export function appendChunks(change: Change, given: Chunk[]): void {
  if (given.length === 0) return;
  const { replyBytes, replyParts, jsonDepth } = change.settings.limits;
  for (const chunk of given)
    for (const value of Object.values(chunk)) requireDepth(value, jsonDepth);
  const chunks = storeReplyFiles(change, (inline) =>
    given.map((chunk) => (mayHoldFiles(chunk) ? inline.fromPart(chunk) : chunk)),
  );
  const bytes = jsonBytes(chunks);
  if (!replyHasRoom(change, bytes)) {
    refuse("too_large", `The reply is over the limit of ${replyBytes} bytes.`);
  }
  change.draftBytes += bytes;
  emitInOrder(change, chunks);
  if (mustExist(change.draft, "the draft").parts.length > replyParts) {
    refuse("too_large", `The reply has more than ${replyParts} parts.`);
  }
  const moved = chunks.filter(changesCallState);
  if (moved.length === 0) return;
  if (isRunLive(change.head)) trackUnannouncedCalls(change, moved);
  syncWaits(change);
}

/** Two types of chunk depend on the state of their call, so the chunks before one are applied first. */
function emitInOrder(change: Change, chunks: Chunk[]): void {
  let start = 0;
  for (const [index, chunk] of chunks.entries()) {
    if (chunk.type !== "tool-approval-request" && chunk.type !== "tool-output-error") continue;
    emitOutput(change, chunks.slice(start, index));
    start = index + 1;
    if (chunk.type === "tool-approval-request") requestApproval(change, chunk);
    else emitOutput(change, [isRunLive(change.head) ? withUnknownOutcome(change, chunk) : chunk]);
  }
  emitOutput(change, chunks.slice(start));
}

/** Whether a chunk can change the state of a call whose input is complete. */
function changesCallState({ type }: Chunk): boolean {
  if (type === "tool-input-start" || type === "tool-input-delta") return false;
  return type.startsWith("tool-") || type === "reset-step";
}

/** A call's input stays as the model wrote it, and a transient part is not kept. */
function mayHoldFiles(chunk: Chunk): boolean {
  if ("data" in chunk) return !chunk.transient;
  return /^(file|reasoning-file|steering-message|tool-output-available)$/.test(chunk.type);
}

/** The runner keeps in memory a reply's files until it ends, so they count against the reply's limit (F1). */
export function storeReplyFiles<T>(change: Change, take: (inline: InlineFiles) => T): T {
  return storingFiles(change, (inline) => {
    const taken = take(inline);
    if (change.head.turn) change.head.turn.attempt.fileBytes += inline.bytes;
    return taken;
  });
}

/** `draftBytes` also counts output that has since been replaced, so it is measured again before a refusal. */
export function replyHasRoom(change: Change, bytes: number): boolean {
  const { parts, metadata } = change.draft ?? {};
  const fileBytes = change.head.turn?.attempt.fileBytes ?? 0;
  const room = change.settings.limits.replyBytes - fileBytes - bytes;
  if (change.draftBytes > room) change.draftBytes = jsonBytes([parts, metadata]);
  return change.draftBytes <= room;
}
