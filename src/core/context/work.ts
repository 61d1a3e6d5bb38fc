import type { UIMessage } from "ai";
import type { GivenPrompt, Work } from "../protocol/reports.ts";
import type { SessionData } from "../session/change.ts";
import type { ContextPlan } from "../session/context.ts";
import { openTurn } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import { creatorIn, givenMessages, type MemoryReading, noteId } from "./given-messages.ts";
import { planWith } from "./hidden-effects.ts";
import { loadText } from "./load-files.ts";
import { prompt } from "./prompt.ts";
import { currentPlan, draftSizeOf, replyLimitsOf } from "./window.ts";

/** What the live run needs. Only the stretch of memory that the context names is read (M1, L6). */
export function workOf(session: SessionData): Work {
  const { head, records, draft, settings } = session;
  const { id, steps } = mustExist(head.turn, "an open turn");
  const { turn, user, metadata, startedBy } = mustExist(records.turns.get(id), `turn ${id}`);
  return {
    epoch: head.epoch,
    sessionId: head.id,
    threadId: head.counts.reverts === 0 ? head.id : `${head.id}~${head.counts.reverts}`,
    turnId: id,
    inputId: startedBy ? noteId(startedBy.notePosition) : turn.inputId,
    messageId: mustExist(draft, "the draft").id,
    attempt: turn.attempts,
    user,
    metadata,
    ...givenPrompt(session),
    state: records.states.get(head.memory.stateId),
    steps,
    stallMs: settings.limits.stallMs,
    toolMs: settings.limits.toolMs,
  };
}

/** The plan that the open turn works with: the session's, or a smaller one that is being tried. */
function planInUse(session: SessionData): ContextPlan {
  const trial = session.head.turn?.attempt.prompt.refusal?.trial;
  return trial ? planWith(session, trial.cut) : currentPlan(session);
}

export function givenPrompt(session: SessionData): GivenPrompt {
  const { head, draft } = session;
  const { id, attempt } = openTurn(session);
  const plan = planInUse(session);
  const limits = replyLimitsOf(session, attempt.prompt.refusal?.trial?.limits);
  const { droppedFiles } = draftSizeOf(session, plan.steps, limits);
  const messages = remembered(session, head.memory.position, {
    plan,
    turn: { id, draft, limits, droppedFiles },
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
