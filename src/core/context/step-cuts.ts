import { effectIdsOf } from "../fold/tool-parts.ts";
import type { Message, Part } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { StepCut, StepPlace } from "../session/context.ts";
import { mustExist } from "../session/records.ts";
import { listedEffects } from "./hidden-effects.ts";
import { ERASED } from "./notes.ts";
import { replySizeOf, splitSteps, usableFilesOf } from "./own-steps.ts";
import { setPlan } from "./plan.ts";
import { partTokens, sum } from "./tokens.ts";
import { currentPlan, replyLimitsOf, startsTurn, Window, withInputsInsideTurns } from "./window.ts";

// Cutting a turn's own older steps out of the prompt (R2).

export interface Step {
  reply: Message;
  parts: Part[];
  /** The place just after it. */
  end: StepPlace;
  tokens: number;
}

/** The position of a turn's input, and the cut among that turn's steps if it has one. */
export interface TurnSteps {
  from: number;
  cut: StepCut | undefined;
}

export function turnAt(from: number, cut: StepCut | undefined): TurnSteps {
  return { from, cut: cut?.from === from ? cut : undefined };
}

export function newestTurn(session: SessionData): TurnSteps {
  const plan = currentPlan(session);
  const { links } = new Window(session, plan);
  return turnAt((links.findLast(startsTurn) ?? links[0])?.position ?? 0, plan.steps);
}

/** The steps of the turn whose input is at `from`, oldest first. With `after`, only those that follow that place. */
export function* stepsOf(
  session: SessionData,
  from: number,
  after: StepPlace | undefined,
): Generator<Step> {
  const { head, records, draft, settings } = session;
  const first = after ? (records.entries.find(after.messageId) ?? Infinity) : from;
  const links =
    first > head.memory.position
      ? []
      : records.entries.links(head.memory.position, first, Number.MAX_SAFE_INTEGER);
  const limits = { clipTokens: replyLimitsOf(session).clipTokens };
  for (const link of [...withInputsInsideTurns(links, head.turn?.id), null]) {
    if (link && link.position > from && startsTurn(link)) return;
    if (link && link.role !== "assistant") continue;
    const reply = link ? mustExist(records.entries.get(link.position).message, "a reply") : draft;
    if (!reply) return;
    if (reply.erased && reply.id !== after?.messageId) yield erasedStep(reply);
    let at = reply.id === after?.messageId ? after.parts : 0;
    for (const parts of splitSteps(reply.parts.slice(at))) {
      at += parts.length;
      const { tokens } = replySizeOf(parts, limits, settings.limits);
      yield { reply, parts, tokens, end: { messageId: reply.id, parts: at } };
    }
  }
}

/** An erased reply counts as one step, which ends after any cut that was made in that reply. */
function erasedStep(reply: Message): Step {
  const end = { messageId: reply.id, parts: Number.MAX_SAFE_INTEGER };
  return { reply, parts: [{ type: "text", text: ERASED }], tokens: 0, end };
}

/** The oldest steps that must go for the rest to fit in `keptTokens`. The newest step always stays. */
export function olderSteps(steps: Step[], keptTokens: number): Step[] {
  let left = sum(steps, ({ tokens }) => tokens);
  return steps.slice(0, -1).filter(({ tokens }) => {
    const isOver = left > keptTokens;
    left -= tokens;
    return isOver;
  });
}

/** Leaves out the oldest steps that the model still gets, until `tokens` are saved. */
export function dropOldestSteps(change: Change, tokens: number): void {
  const { from, cut } = newestTurn(change);
  const steps = [...stepsOf(change, from, cut)];
  const dropped = olderSteps(steps, sum(steps, (step) => step.tokens) - tokens);
  if (dropped.length === 0) return;
  const moved = movedCut(change, { from, cut }, dropped, cut?.summary ?? null);
  setPlan(change, { ...currentPlan(change), steps: moved });
}

/** The cut, moved past `steps`, which follow it. With none, only its summary changes. */
export function movedCut(
  session: SessionData,
  { from, cut }: TurnSteps,
  steps: Step[],
  summary: StepCut["summary"],
): StepCut | undefined {
  const last = steps.at(-1);
  if (!last) return cut && { ...cut, summary };
  const hidden = last.reply.parts.slice(0, last.end.parts);
  const ids = effectIdsOf(steps.map(({ reply, parts }) => ({ ...reply, parts })));
  const earlierIds = cut?.effects.map(({ id }) => id) ?? [];
  const effects = listedEffects(session, [...earlierIds, ...ids].reverse());
  const size = { tokens: sum(hidden, partTokens), files: hidden.flatMap(usableFilesOf).length };
  return { ...last.end, from, ...size, summary, effects };
}

/** Whether the prompt no longer shows the call in this reply that made this effect. */
export function isCallCut(session: SessionData, messageId: string, effectId: string): boolean {
  const { draft, records } = session;
  const cut = currentPlan(session).steps;
  if (!cut) return false;
  const positionOf = (id: string): number => records.entries.find(id) ?? Infinity;
  const position = positionOf(messageId);
  if (messageId !== cut.messageId)
    return position > cut.from && position < positionOf(cut.messageId);
  const reply =
    draft?.id === messageId ? draft : mustExist(records.entries.get(position).message, "a reply");
  return !effectIdsOf([{ ...reply, parts: reply.parts.slice(cut.parts) }]).includes(effectId);
}
