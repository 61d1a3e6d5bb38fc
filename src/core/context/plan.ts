import type { Empty } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { type ContextPlan, type Cut, WHOLE } from "../session/context.ts";
import { contextOf } from "../view/context.ts";
import { hiddenEffects, planWith } from "./hidden-effects.ts";
import { currentPlan, roomOf, Window } from "./window.ts";

/** A restore drops the summary if all of memory fits in this share, so that no new one is due. */
const RESTORED_SHARE = 0.8;

/** Stores a plan, and tells readers, unless it is the one that the session has (M1). */
export function setPlan(change: Change, plan: ContextPlan): void {
  const { head, records } = change;
  const before = currentPlan(change);

  if (JSON.stringify(fieldsOf(plan)) === JSON.stringify(fieldsOf(before))) return;
  const id = records.contexts.lastId() + 1;
  records.contexts.put({ ...fieldsOf(plan), id, at: lastMessageAt(change) });
  head.prompting.contextId = id;
  emitContextChange(change, before);
}

/** A plan's own fields, in a fixed order and without those of its record, so that two can be compared as JSON. */
function fieldsOf(plan: ContextPlan): ContextPlan {
  const { start, firstMessageId, omissions, summary, effects, steps } = plan;
  return { start, firstMessageId, omissions, summary, effects, steps };
}

export function setCut(change: Change, cut: Cut): void {
  setPlan(change, planWith(change, cut));
}

/** Cuts memory to the budget, if it is over. */
export function fitContext(change: Change): void {
  setCut(change, new Window(change, currentPlan(change)).trim().fit(roomOf(change)).cut);
}

/** Switches to the newest plan that fits memory, after memory has moved. */
export function findContext(change: Change): void {
  const before = currentPlan(change);
  change.head.prompting.contextId = change.records.contexts.newestRemembered();
  emitContextChange(change, before);
  dropForgottenStepCut(change);
}

/**
 * Drops a step cut whose reply is forgotten. A plan made during a reply also fits the memory from before that
 * reply.
 */
function dropForgottenStepCut(change: Change): void {
  const { steps, ...plan } = currentPlan(change);
  if (!steps) return;
  const { entries } = change.records;
  const position = entries.find(steps.messageId);
  if (position === undefined || !entries.get(position).message?.remembered) setPlan(change, plan);
}

/** Stores the plan again once the reply that its cut is in has a position, so that it belongs to that branch. */
export function anchorStepCut(change: Change): void {
  const { head, records } = change;
  const record = records.contexts.get(head.prompting.contextId);
  if (!record?.steps || record.at >= (records.entries.find(record.steps.messageId) ?? 0)) return;
  head.prompting.contextId = records.contexts.lastId() + 1;
  records.contexts.put({ ...record, id: head.prompting.contextId, at: lastMessageAt(change) });
}

/**
 * An edit or a regeneration forgets the turn after which a summary was made. The summary is still valid if
 * memory keeps all that it covers, and the message that follows it (M3).
 */
export function keepSummary(change: Change, before: ContextPlan, keptThrough: number): void {
  const isNewer = (before.summary?.through ?? 0) > (currentPlan(change).summary?.through ?? 0);
  if (!isNewer || before.start > keptThrough) return;
  const omissions = before.omissions.filter(({ position }) => position <= keptThrough);
  setPlan(change, { ...before, omissions, effects: hiddenEffects(change, before.start) });
  dropForgottenStepCut(change);
}

/** Gives the model again all that the budget has room for (M2). */
export function restoreContext(change: Change): Empty {
  const { prompting } = change.head;
  const plan = currentPlan(change);
  Object.assign(prompting, {
    learntTokens: null,
    summaryTokens: undefined,
    failures: 0,
    retryAtTurn: 0,
  });
  const room = roomOf(change);
  const whole = new Window(change, WHOLE).trim();
  if (whole.cut.start === 0 && whole.tokens <= room * RESTORED_SHARE) {
    setPlan(change, { ...WHOLE, ...whole.cut });
    return {};
  }
  const start = plan.summary ? plan.summary.through + 1 : 0;
  const window = new Window(change, { ...plan, start, omissions: [] }).trim();
  const { cut } = window.tokens > room ? window.keep(room * 0.9) : window;
  const effects = cut.start === plan.start ? plan.effects : hiddenEffects(change, cut.start);
  setPlan(change, { ...cut, summary: plan.summary, effects, steps: plan.steps });
  return {};
}

function emitContextChange(change: Change, before: ContextPlan): void {
  const context = contextOf(change, currentPlan(change));
  if (JSON.stringify(context) !== JSON.stringify(contextOf(change, before))) {
    change.emit({ type: "context", context });
  }
}

function lastMessageAt({ head, records }: Change): number {
  let { position } = head.memory;
  while (position > 0) {
    const { role, parent } = records.entries.link(position);
    if (role !== null) break;
    position = parent;
  }
  return position;
}
