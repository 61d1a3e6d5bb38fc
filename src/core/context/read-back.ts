import { missing } from "../protocol/errors.ts";
import type { ContextDetail, TurnContext } from "../protocol/types.ts";
import type { SessionData } from "../session/change.ts";
import { type ContextPlan, WHOLE } from "../session/context.ts";
import { contextOf } from "../view/context.ts";
import { planWith } from "./hidden-effects.ts";
import { history } from "./prompt.ts";
import { promptTokens } from "./tokens.ts";
import { currentPlan, roomOf, Window } from "./window.ts";
import { remembered } from "./work.ts";

/** What the model would be given of memory as it stands. Stored media are named, and not loaded. */
export function presentContext(session: SessionData): ContextDetail {
  const plan = currentPlan(session);
  const window = new Window(session, plan).trim();
  // The next send makes the cut. Only a backlog that is far too long to read is cut here.
  const room = roomOf(session);
  const cut =
    window.tokens > 2 * room || window.cut.start > plan.start ? window.fit(room).cut : window.cut;
  return detailOf(session, session.head.memory.position, planWith(session, cut));
}

/** What a turn's last attempt was given, built again from memory (M8). */
export function turnContext(session: SessionData, turnId: string): TurnContext {
  const { head, records } = session;
  const record = records.turns.get(turnId) ?? missing("turn");
  const open = head.turn?.id === turnId ? head.turn.attempt.prompt : undefined;
  const { model = null, instructionsId } = open ?? { ...record.turn, ...record.given };
  const given = open?.given ?? record.given ?? missing("record of what that turn was given");
  const plan = records.contexts.get(given.contextId) ?? WHOLE;
  return {
    ...detailOf(session, given.position, plan, turnId),
    instructions: records.instructions.get(instructionsId ?? "")?.text ?? null,
    model,
  };
}

function detailOf(
  session: SessionData,
  position: number,
  plan: ContextPlan,
  turnId?: string,
): ContextDetail {
  const { ratio, overhead } = session.head.prompting;
  const turn =
    turnId === undefined ? undefined : { id: turnId, draft: null, limits: { clipTokens: 0 } };
  const messages = remembered(session, position, { plan, turn });
  const given = history(messages);
  return {
    ...contextOf(session, plan),
    prompt: given,
    tokens: Math.ceil((promptTokens(given) + overhead) * ratio),
    budgetTokens: Math.ceil((roomOf(session) + overhead) * ratio),
  };
}
