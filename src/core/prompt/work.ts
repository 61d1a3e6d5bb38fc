import type { Work } from "../protocol/reports.ts";
import type { SessionData } from "../session/change.ts";
import { promptStart, weightAt } from "../session/entries.ts";
import { stored } from "../session/records.ts";
import { prompt } from "./prompt.ts";
import { recall } from "./recall.ts";

/** What the live run needs. Only the stretch of memory that fits the budget is read (P4, L6). */
export function workOf(session: SessionData): Work {
  const { head, records, draft, settings } = session;
  const { id } = stored(head.turn, "an open turn");
  const { turn, before, user, metadata } = stored(records.turns.get(id), `turn ${id}`);
  const budgeted = promptStart(
    weightAt(session, head.memory.position),
    settings.limits.promptChars,
  );
  const entries = records.entries.chain(
    head.memory.position,
    Math.min(budgeted, weightAt(session, before.position)),
  );
  const current = { id, inputId: turn.inputId, draft: stored(draft, "the draft") };
  const messages = recall(entries, current);
  return {
    epoch: head.epoch,
    sessionId: head.id,
    threadId: head.counts.reverts === 0 ? head.id : `${head.id}~${head.counts.reverts}`,
    turnId: id,
    messageId: current.draft.id,
    attempt: turn.attempts,
    user,
    metadata,
    messages,
    prompt: prompt(messages),
    state: records.states.get(head.memory.stateId),
    stallMs: settings.limits.stallMs,
  };
}
