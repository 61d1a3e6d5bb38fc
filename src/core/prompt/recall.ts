import type { UIMessage } from "ai";
import type { Message } from "../protocol/types.ts";
import type { Entry } from "../session/entries.ts";
import { hasOutput } from "../view/fold.ts";
import { isToolPart } from "../view/tool-parts.ts";
import { cameToNothing } from "./calls.ts";
import { noteText } from "./notes.ts";
import { fromTurnBoundary, retreat } from "./retreat.ts";

/**
 * What the agent remembers when it works on a turn, as plain AI SDK messages (P1, P2, P4).
 * `entries` is memory, oldest first, cut to the budget. The draft has parts only when the turn
 * resumes after an approval or a client tool result.
 */
export function recall(
  entries: Entry[],
  turn: { id: string; inputId: string; draft: Message },
): UIMessage[] {
  const told = inTurnOrder(entries.filter(({ during }) => during !== turn.id));
  const whole = entries[0]?.offset ? fromTurnBoundary(told) : told;
  return [...retreat(whole).map(entryMessage), plain(turn.draft)].filter(
    ({ role, parts }) => role !== "system" && hasOutput(parts),
  );
}

/** Moves what arrived during a turn to after it, which is when the model first heard of it (T1). */
function inTurnOrder(entries: Entry[]): Entry[] {
  if (!entries.some(({ during }) => during)) return entries;
  const ends = new Map<string | null | undefined, number>();
  // A late result counts as part of the turn before it: an attempt with no output may have seen it.
  let turnId: string | null = null;
  entries.forEach((entry, index) => {
    if (entry.during || entry.note?.kind === "forgotten-effects") return;
    if (entry.message) turnId = entry.message.turnId;
    else if (entry.note.kind === "interrupted") turnId = entry.turnId;
    ends.set(turnId, index);
  });
  return entries
    .map((entry, index) => ({ entry, rank: Math.max(index, (ends.get(entry.during) ?? -1) + 0.5) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ entry }) => entry);
}

function entryMessage({ message, note, position }: Entry): UIMessage {
  if (message) return plain(message);
  return { id: `note-${position}`, role: "user", parts: [{ type: "text", text: noteText(note) }] };
}

function plain({ id, role, metadata, parts }: Message): UIMessage {
  const kept = parts.filter((part) => !(isToolPart(part) && cameToNothing(part)));
  return { id, role, parts: kept, ...(metadata !== undefined && { metadata }) };
}
