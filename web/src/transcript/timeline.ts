import {
  inReadingOrder,
  type Message,
  type Receipt,
  type Snapshot,
  type Turn,
  type View,
} from "stet/client";

export type Entry = { key: string } & (
  | { kind: "message"; message: Message; isAfterCrash: boolean; turn?: Turn }
  | { kind: "ending"; turn: Turn; hasReply: boolean; tries: number }
  | { kind: "continued" }
  | { kind: "cut"; summary: string | null }
  | { kind: "snapshot"; snapshot: Snapshot; isForgotten: boolean }
  | { kind: "receipt"; receipt: Receipt; isSuperseded: boolean }
  | { kind: "other-versions"; entries: Entry[] }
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

  const turnsById = new Map<string | null, Turn>(turns.map((turn) => [turn.id, turn]));
  const afterCrash = forgottenAfterCrash(view, new Set(cards.keys()));

  const entries = hasMore ? [] : dividersOf(dividers.get(null), false);
  for (const [index, message] of inReadingOrder(messages).entries()) {
    const { id, role, turnId, status } = message;
    if (id === context.firstMessageId) {
      entries.push({ kind: "cut", key: "cut", summary: context.summary });
    }
    const isAfterCrash = afterCrash.has(id);
    const turn = lastReplies.get(turnId) === id ? turnsById.get(turnId) : undefined;
    entries.push({ kind: "message", key: `message ${id}`, message, isAfterCrash, turn });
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
    // A snapshot or a receipt follows all that was stored before it, so it keeps its stored place.
    const stored = messages[index] ?? message;
    entries.push(...dividersOf(dividers.get(stored.id), !stored.remembered));
    for (const receipt of cards.get(stored.id) ?? []) {
      const isSuperseded = receipt !== cards.get(stored.id)?.at(-1);
      entries.push({ kind: "receipt", key: receipt.id, receipt, isSuperseded });
    }
  }
  return foldOtherVersions(entries);
}

/** Gathers each stretch of replaced messages, with the endings and snapshots among them, into one entry. */
function foldOtherVersions(entries: Entry[]): Entry[] {
  const folded: Entry[] = [];
  let stretch: Entry[] | null = null;
  for (const entry of entries) {
    if (entry.kind === "message" && entry.message.forgottenBy === "edit" && !stretch) {
      stretch = [];
      folded.push({ kind: "other-versions", key: `versions ${entry.key}`, entries: stretch });
    }
    const isInside = stretch !== null && belongsTo(stretch, entry);
    // A receipt stays in view, after the fold.
    if (!isInside && entry.kind !== "receipt") stretch = null;
    (isInside && stretch ? stretch : folded).push(entry);
  }
  return folded;
}

function belongsTo(stretch: Entry[], entry: Entry): boolean {
  if (entry.kind === "message") return entry.message.forgottenBy === "edit";
  if (entry.kind === "snapshot") return entry.isForgotten;
  if (entry.kind !== "ending") return entry.kind === "continued";
  // A regeneration that has said nothing ends after the reply that it replaced, and must be seen.
  return stretch.some((one) => one.kind === "message" && one.message.turnId === entry.turn.id);
}

/** The ids of the messages that the recovery from a crash forgot. `revertEnds` are those that a receipt follows. */
function forgottenAfterCrash({ messages, turns }: View, revertEnds: Set<unknown>): Set<string> {
  const outcomes = new Map(turns.map(({ id, outcome }) => [id, outcome]));
  const ids = new Set<string>();
  // The last turn that a revert forgot tells why it was made.
  let hasCrashed: boolean | null = null;
  for (const { id, turnId, remembered, forgottenBy } of messages.toReversed()) {
    if (remembered || revertEnds.has(id)) hasCrashed = null;
    if (forgottenBy !== "revert") continue;
    if (turnId !== null) hasCrashed ??= outcomes.get(turnId) === "crashed";
    if (hasCrashed) ids.add(id);
  }
  return ids;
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
