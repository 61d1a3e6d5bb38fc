import type { Message, Receipt, Snapshot, Turn, View } from "stet/client";

export type Entry = { key: string } & (
  | { kind: "message"; message: Message }
  | { kind: "ending"; turn: Turn; hasReply: boolean; tries: number }
  | { kind: "continued" }
  | { kind: "cut"; summary: string | null }
  | { kind: "snapshot"; snapshot: Snapshot; isForgotten: boolean }
  | { kind: "receipt"; receipt: Receipt }
);

/** The transcript in the order it is drawn: each message, then whatever happened after it. */
export function timelineOf(view: View, receipts: Receipt[]): Entry[] {
  const { messages, turns, snapshots, hasMore, context } = view;
  const replies = messages.filter(({ role, turnId }) => role === "assistant" && turnId !== null);
  const lastReplies = new Map(replies.map(({ turnId, id }) => [turnId, id]));
  const endings = Map.groupBy(turns, (turn) => lastReplies.get(turn.id) ?? turn.afterMessageId);
  const dividers = Map.groupBy(snapshots, ({ afterMessageId }) => afterMessageId);
  const lastForgotten = messages.findLast(({ forgottenBy }) => forgottenBy !== undefined);
  // A receipt of stored format 1 does not say where it belongs. Only the last one's place is known.
  const cards = Map.groupBy(
    receipts,
    (receipt) => receipt.afterMessageId ?? (receipt === receipts.at(-1) && lastForgotten?.id),
  );

  const entries = hasMore ? [] : dividersOf(dividers.get(null), false);
  for (const message of messages) {
    const { id, role, turnId, status, remembered } = message;
    if (id === context.firstMessageId) {
      entries.push({ kind: "cut", key: "cut", summary: context.summary });
    }
    entries.push({ kind: "message", key: `message ${id}`, message });
    // Only a crash is followed by another attempt at the same turn.
    if (
      role === "assistant" &&
      status === "interrupted" &&
      turnId &&
      lastReplies.get(turnId) !== id
    ) {
      entries.push({ kind: "continued", key: `continued ${id}` });
    }
    for (const turn of endings.get(id) ?? []) {
      const last = entries.at(-1);
      const isRepeat = last?.kind === "ending" && failedAlike(last.turn, turn);
      if (isRepeat) entries.pop();
      entries.push({
        kind: "ending",
        key: `turn ${turn.id}`,
        turn,
        hasReply: lastReplies.has(turn.id),
        tries: isRepeat ? last.tries + 1 : 1,
      });
    }
    entries.push(...dividersOf(dividers.get(id), !remembered));
    for (const receipt of cards.get(id) ?? []) {
      entries.push({ kind: "receipt", key: receipt.id, receipt });
    }
  }
  return entries;
}

/** Whether the later one is another try at a turn that failed, and has fared no better so far. */
function failedAlike(earlier: Turn, later: Turn): boolean {
  const isRetry = earlier.outcome === "failed" && earlier.inputId === later.inputId;
  return isRetry && (later.outcome === "failed" || later.outcome === null);
}

/** Of the snapshots at one place, the named ones are shown, or else the newest ready one. */
function dividersOf(snapshots: Snapshot[] = [], isForgotten: boolean): Entry[] {
  const ready = snapshots.filter(({ status }) => status === "ready");
  const named = ready.filter(({ name }) => name !== null);
  return (named.length > 0 ? named : ready.slice(-1)).map((snapshot) => ({
    kind: "snapshot",
    key: `snapshot ${snapshot.id}`,
    snapshot,
    isForgotten,
  }));
}

/** A fork from before the first message would be an empty session. */
export function canFork({ status, afterMessageId }: Snapshot): boolean {
  return status === "ready" && afterMessageId !== null;
}
