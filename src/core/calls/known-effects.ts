import { answeredTurns, type MemoryMove } from "../memory/move.ts";
import type { SessionData } from "../session/change.ts";
import { type Link, turnsUsingEffect } from "../session/records.ts";
import { effectRecord, effectsOfReply } from "./ledger.ts";

// The agent remembers an effect while memory holds a reply that ran or replayed its latest run (E3, E10).

/** The effects that the replies among these entries know of. */
export function effectsKnownTo(session: SessionData, links: Link[]): string[] {
  const { effects, entries, turns } = session.records;
  const replies = links.filter(({ role }) => role === "assistant");
  const byTurn = Map.groupBy(effects.knownTo(answeredTurns(replies)), ({ turnId }) => turnId);
  return replies.flatMap(({ turnId, position }) => {
    const ids = byTurn.get(turnId ?? "")?.map(({ id }) => id) ?? [];
    const record = ids.length > 0 ? turns.get(turnId ?? "") : undefined;
    // A steered or continued turn has several replies, and each knows only of its own calls.
    const isOneOfSeveral = record && (record.turn.attempts > 1 || record.steers);
    const reply = isOneOfSeveral ? entries.get(position).message : undefined;
    if (!reply) return ids;
    // An erased reply no longer names its effects, but they still name it.
    const named = new Set(effectsOfReply(session, reply));
    return ids.filter((id) => named.has(id) || effectRecord(session, id).messageId === reply.id);
  });
}

/** After memory has moved, marks which effects the agent remembers. */
export function markKnownEffects(
  session: SessionData,
  { forgotten, restored, keptThrough }: MemoryMove,
): void {
  const { effects, entries, turns } = session.records;
  const ids = [...new Set(effects.knownTo(answeredTurns(forgotten)).map(({ id }) => id))];
  effects.mark(ids, false);
  // A reply that memory keeps may know of the same effects.
  const turnIds = new Set(ids.flatMap((id) => turnsUsingEffect(effectRecord(session, id))));
  const start = [...turnIds].reduce(
    (first, id) => Math.min(first, entries.find(turns.get(id)?.turn.inputId ?? "") ?? first),
    Infinity,
  );
  const kept = entries.links(keptThrough, start, Infinity);
  const sharing = kept.filter(({ turnId }) => turnIds.has(turnId ?? ""));
  effects.mark(effectsKnownTo(session, [...sharing, ...restored]), true);
}
