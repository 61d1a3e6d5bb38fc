import type { UIMessage } from "ai";
import type { GivenPrompt, Work } from "../protocol/reports.ts";
import type { SessionData } from "../session/change.ts";
import type { ContextPlan, ReplyLimits } from "../session/context.ts";
import { openTurn } from "../session/open-turn.ts";
import { stored } from "../session/records.ts";
import { creatorIn, givenMessages, type MemoryReading, noteId } from "./given-messages.ts";
import { planWith } from "./hidden-effects.ts";
import { loadText } from "./load-files.ts";
import { prompt } from "./prompt.ts";
import { clipTokensOf, currentPlan, roomOf } from "./window.ts";

/** What the live run needs. Only the stretch of memory that the context names is read (M1, L6). */
export function workOf(session: SessionData): Work {
  const { head, records, draft, settings } = session;
  const { id } = stored(head.turn, "an open turn");
  const { turn, user, metadata, startedBy } = stored(records.turns.get(id), `turn ${id}`);
  return {
    epoch: head.epoch,
    sessionId: head.id,
    threadId: head.counts.reverts === 0 ? head.id : `${head.id}~${head.counts.reverts}`,
    turnId: id,
    inputId: startedBy ? noteId(startedBy.notePosition) : turn.inputId,
    messageId: stored(draft, "the draft").id,
    attempt: turn.attempts,
    user,
    metadata,
    ...givenPrompt(session),
    state: records.states.get(head.memory.stateId),
    stallMs: settings.limits.stallMs,
  };
}

/** The plan that the open turn works with: the session's, or a smaller one that is being tried. */
export function planInUse(session: SessionData): ContextPlan {
  const trial = session.head.turn?.attempt.prompt.refusal?.trial;
  return trial ? planWith(session, trial.cut) : currentPlan(session);
}

/** The limits on the open reply's own steps: those of the budget, or the lower ones that a refusal taught. */
export function replyLimitsOf(session: SessionData): ReplyLimits {
  const { refusal, limits } = openTurn(session).attempt.prompt;
  const taught = refusal?.trial?.limits ?? limits;
  const clipTokens = Math.min(taught?.clipTokens ?? Infinity, clipTokensOf(roomOf(session)));
  return { ...taught, clipTokens };
}

export function givenPrompt(session: SessionData): GivenPrompt {
  const { head, draft } = session;
  const messages = remembered(session, head.memory.position, {
    plan: planInUse(session),
    turn: { id: openTurn(session).id, draft, limits: replyLimitsOf(session) },
  });
  return { messages, prompt: prompt(messages) };
}

/** The memory that ends at `position`, as a plan gives it. */
export function remembered(
  session: SessionData,
  position: number,
  reading: Omit<MemoryReading, "creator" | "load">,
): UIMessage[] {
  const { head, records } = session;
  return givenMessages(records.entries.chain(position, reading.plan.start), {
    ...reading,
    creator: creatorIn(head),
    load: (file, tokens) => loadText(session, file, tokens),
  });
}
