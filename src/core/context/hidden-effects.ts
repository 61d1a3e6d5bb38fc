import type { Effect } from "../protocol/types.ts";
import type { SessionData } from "../session/change.ts";
import type { ContextPlan, Cut } from "../session/context.ts";
import { clipValue, notedEffect } from "./notes.ts";
import { MESSAGE_TOKENS } from "./tokens.ts";
import { currentPlan, roomOf } from "./window.ts";

const MOST_EFFECTS = 20;
const VALUE_CHARS = 300;

/** One more effect is listed for each this many tokens of room. */
const ROOM_FOR_EACH = 1_000;

/** The session's plan, with another cut. A summary that was made since the cut still counts. */
export function planWith(session: SessionData, cut: Cut, plan = currentPlan(session)): ContextPlan {
  const { summary, start, firstMessageId, effects, steps } = plan;
  if (cut.start === start) return { ...cut, summary, effects, steps };
  if (!summary || cut.start > summary.through) {
    return { ...cut, summary, effects: hiddenEffects(session, cut.start), steps };
  }
  const omissions = cut.omissions.filter(({ position }) => position >= start);
  return { start, firstMessageId, omissions, summary, effects, steps };
}

/**
 * The newest effects that have not failed and that no turn from `start` on shows. Unknown ones
 * have priority (M3).
 */
export function hiddenEffects(session: SessionData, start: number): Effect[] {
  if (start === 0) return [];
  const { head, records } = session;
  const room = roomOf(session);
  const links = records.entries.links(
    head.memory.position,
    start,
    Math.ceil(room / MESSAGE_TOKENS),
  );
  const turnIds = new Set(links.flatMap(({ role, turnId }) => (role !== "user" && turnId) || []));
  if (head.turn) turnIds.add(head.turn.id);
  const shown = new Set(
    [...turnIds].flatMap((id) => records.effects.ofTurn(id).map((row) => row.id)),
  );
  const ids = [
    ...records.effects.unknown().reverse(),
    ...records.effects.before(undefined, shown.size + 3 * MOST_EFFECTS),
  ].flatMap(({ id }) => (shown.has(id) ? [] : id));
  return listedEffects(session, ids);
}

/**
 * As many of these effects as a note has room for, abridged. Earlier ids have priority, and are listed last.
 */
export function listedEffects(session: SessionData, ids: string[]): Effect[] {
  const { records } = session;
  const most = Math.min(MOST_EFFECTS, 2 + Math.floor(roomOf(session) / ROOM_FOR_EACH));
  return records.effects
    .statuses([...new Set(ids)])
    .filter(({ status }) => status !== "failed")
    .slice(0, most)
    .reverse()
    .flatMap(({ id }) => records.effects.get(id) ?? [])
    .map(notedEffect)
    .map((effect) => ({
      ...effect,
      input: clipValue(effect.input, VALUE_CHARS),
      output: clipValue(effect.output, VALUE_CHARS),
    }));
}
