import type { ModelMessage, UIMessage } from "ai";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Refusal } from "../protocol/reports.ts";
import type { SessionData } from "../session/change.ts";
import {
  isSummaryBehind,
  type Omission,
  type StepCut,
  type StepPlace,
  type Summary,
  WHOLE,
} from "../session/context.ts";
import type { Link } from "../session/records.ts";
import { clipParts } from "./clipping.ts";
import { creatorIn, givenMessages } from "./given-messages.ts";
import { loadText } from "./load-files.ts";
import { LEFT_OUT } from "./notes.ts";
import { history } from "./prompt.ts";
import { olderSteps, type Step, stepsOf, type TurnSteps, turnAt } from "./step-cuts.ts";
import { MESSAGE_TOKENS, sum, textTokens } from "./tokens.ts";
import {
  beforeNotes,
  clipTokensOf,
  currentPlan,
  roomOf,
  startsTurn,
  withInputsInsideTurns,
  withoutCutSteps,
} from "./window.ts";

/**
 * How much of a backlog that was never summarised, such as an import, is summarised. The unit is one prompt's
 * budget.
 */
const BACKLOG_BUDGETS = 4;

/**
 * The share of the budget for one call. The earlier summary counts against it, but new text gets at least the
 * minimum.
 */
const CALL_SHARE = 0.85;
const MIN_CALL_SHARE = 0.25;

/** The share of the budget that a summary of a turn's own steps leaves word for word. */
export const KEPT_STEPS_SHARE = 0.25;

/** The most bytes of entries for one call, since they are all in memory at once with their inline files. */
export const SUMMARY_CALL_BYTES = FIXED_LIMITS.pageBytes;

/** No model has a smaller window, so a refusal of less was not about its size. */
const MIN_BUDGET_TOKENS = 500;

/** How long a summary is asked to be. */
const SUMMARY_SHARE = 0.1;
const MAX_SUMMARY_WORDS = 2_000;
const MIN_SUMMARY_WORDS = 100;

/** One call to the summariser. */
export interface SummaryRequest {
  earlierSummary: string | null;
  conversation: { role: string; text: string }[];
  words: number;
}

/**
 * How a request is made smaller after the summariser has refused it. It is stored only if the summariser
 * answers.
 */
export interface SummaryTrial {
  /** The most tokens of the whole request. */
  budget?: number;
  /** The most turns, or steps. */
  turns?: number;
  /** The messages that are replaced by a note. */
  leftOut?: { roles: Link["role"][]; reason: "refused" | "filtered" };
}

export interface NextSummary {
  request: SummaryRequest;
  /** Older turns, or one turn's steps up to a place. */
  covers: Omit<Summary, "text"> | { from: number; steps: StepPlace; partial?: true };
  tokens: number;
  turns: number;
}

/**
 * The oldest stretch up to `target` that no summary covers, as much of it as one call takes (M3). A long
 * turn's older steps are summarised first, in calls of their own, so that they are neither skipped nor clipped.
 */
export function nextSummary(
  session: SessionData,
  target: number,
  trial: SummaryTrial,
): NextSummary | null {
  const { head, records } = session;
  const { summary, omissions } = currentPlan(session);
  const steps = foldedCut(session);
  const room = roomOf(session);
  const { earlierTokens, callTokens, words } = sizesOf(session, summary?.text, trial);
  const clip = Math.min(clipTokensOf(room), callTokens);
  const tokensOf = ({ size }: Link): number =>
    Math.min(size.tokens + (size.files?.textTokens ?? 0), clip);
  const from = summary?.through ?? 0;
  const whole = withInputsInsideTurns(backlogOf(session, from, target, tokensOf), undefined);
  const backlog = withoutCutSteps(session, whole, steps);
  const links = firstTurns(backlog, { tokens: callTokens, turns: trial.turns }, tokensOf);
  const [first, last] = [links[0], links.at(-1)];
  if (!first || !last) return null;

  const inputs = links.filter(startsTurn).map(({ position }) => position);
  for (const [turns, input] of inputs.entries()) {
    const turn = turnAt(input, steps);
    const end = inputs[turns + 1] ?? Infinity;
    const own = links.filter(({ position }) => position > input && position < end);
    const needsSummary = stepTokensOf(own) > clip || (turn.cut && isSummaryBehind(turn.cut));
    const next = needsSummary && summaryOfSteps(session, turn, trial, clip);
    if (next) return turns === 0 ? next : nextSummary(session, target, { ...trial, turns });
  }

  const isCovered = ({ position }: Omission) =>
    position >= first.position && position <= last.position;
  const refused = [...omissions.filter(({ whole }) => whole), ...omissionsOf(links, trial)].filter(
    isCovered,
  );
  const clips = links.map(({ position }) => ({ position, tokens: clip }) as Omission);
  const creator = creatorIn(head);
  const messages = givenMessages(records.entries.chain(last.position, first.position), {
    plan: { ...WHOLE, omissions: [...omissions, ...refused, ...clips], steps },
    creator,
    namesAuthors: head.members.length > 1 || creator.isCustomer,
    load: (file, tokens) => loadText(session, file, tokens),
  });
  const leftOut = [
    ...(summary?.leftOut ?? []),
    ...refused.map(({ messageId, reason }) => ({ messageId, reason })),
  ].slice(-FIXED_LIMITS.pageItems);
  const lacksSteps =
    steps && steps.from <= last.position && (isSummaryBehind(steps) || steps.summary?.partial);
  const isPartial = summary?.partial || first.parent > from || leftOut.length > 0 || lacksSteps;
  return {
    request: {
      earlierSummary: summary?.text ?? null,
      conversation: linesOf(history(messages)),
      words,
    },
    covers: {
      through: last.position,
      ...(isPartial && { partial: true }),
      ...(leftOut.length > 0 && { leftOut }),
    },
    tokens: earlierTokens + sum(links, tokensOf),
    turns: inputs.length,
  };
}

/** The step cut that the next summary of turns works with. */
export function foldedCut(session: SessionData): StepCut | undefined {
  return session.head.prompting.folding ?? currentPlan(session).steps;
}

/** The tokens of those replies that have more than one step. */
function stepTokensOf(links: Link[]): number {
  return sum(links, ({ size }) => (size.hasSteps ? size.tokens : 0));
}

/** One turn's oldest steps that no summary covers, as many as one call takes (R2). */
export function nextStepSummary(
  session: SessionData,
  from: number,
  trial: SummaryTrial,
): NextSummary | null {
  return summaryOfSteps(session, turnAt(from, currentPlan(session).steps), trial);
}

function summaryOfSteps(
  session: SessionData,
  { from, cut }: TurnSteps,
  trial: SummaryTrial,
  mostKept = Infinity,
): NextSummary | null {
  const { earlierTokens, callTokens, words } = sizesOf(session, cut?.summary?.text, trial);
  const keptTokens = Math.min(roomOf(session) * KEPT_STEPS_SHARE, mostKept);
  const shown = olderSteps([...stepsOf(session, from, cut)], keptTokens);
  const target = shown.at(-1)?.end ?? (cut && isSummaryBehind(cut) ? cut : undefined);
  const steps: Step[] = [];
  let tokens = 0;
  for (const step of target ? stepsOf(session, from, cut?.summary?.through) : []) {
    if (steps.length > 0 && (tokens + step.tokens > callTokens || steps.length === trial.turns))
      break;
    steps.push(step);
    tokens += Math.min(step.tokens, callTokens);
    if (step.end.messageId === target?.messageId && step.end.parts >= target.parts) break;
  }
  const last = steps.at(-1);
  if (!last) return null;
  const request = session.records.entries.get(from).message?.parts ?? [];
  const said = steps.flatMap(({ parts }) => clipParts(parts, callTokens));
  const given = (role: "user" | "assistant", parts: UIMessage["parts"]): UIMessage => ({
    id: role,
    role,
    parts: trial.leftOut?.roles.includes(role) ? [{ type: "text", text: LEFT_OUT }] : parts,
  });
  const messages = [
    given("user", clipParts(request, callTokens * SUMMARY_SHARE)),
    given("assistant", said),
  ];
  return {
    request: {
      earlierSummary: cut?.summary?.text ?? null,
      conversation: linesOf(history(messages)),
      words,
    },
    covers: {
      from,
      steps: last.end,
      ...((trial.leftOut?.roles.includes("assistant") || cut?.summary?.partial) && {
        partial: true,
      }),
    },
    tokens: earlierTokens + tokens,
    turns: steps.length,
  };
}

/** How many tokens of new text one call is given, and how many words it is asked for. */
function sizesOf(session: SessionData, earlierSummary = "", trial: SummaryTrial) {
  const { summaryTokens, failures } = session.head.prompting;
  const room = roomOf(session);
  const budget = Math.min(room, trial.budget ?? summaryTokens ?? room);
  const earlierTokens = textTokens(earlierSummary);
  const share = Math.max(CALL_SHARE - earlierTokens / budget, MIN_CALL_SHARE);
  // A summariser may fail on a long request without saying why, so each failure halves the next.
  const callTokens = Math.ceil((budget * share) / 2 ** Math.min(failures, 3));
  const words = Math.min(Math.max(budget * SUMMARY_SHARE, MIN_SUMMARY_WORDS), MAX_SUMMARY_WORDS);
  return { earlierTokens, callTokens, words: Math.round(words) };
}

/**
 * What to try after the summariser has refused a request, or null if nothing is left. A request that
 * was too long is halved. For any other refusal, halving finds the turn, which is then left out.
 */
export function smallerSummary(
  refused: NextSummary,
  trial: SummaryTrial,
  about: Refusal,
): SummaryTrial | null {
  if (about === "too-long") {
    const budget = Math.floor(Math.min(refused.tokens, trial.budget ?? Infinity) / 2);
    return budget < MIN_BUDGET_TOKENS ? null : { ...trial, budget };
  }
  if (refused.turns > 1) return { ...trial, turns: Math.ceil(refused.turns / 2) };
  if (trial.leftOut?.roles.includes("assistant")) return null;
  const reason = about === "filtered" ? about : "refused";
  return { ...trial, leftOut: { roles: trial.leftOut ? ["user", "assistant"] : ["user"], reason } };
}

function omissionsOf(links: Link[], { leftOut }: SummaryTrial): Omission[] {
  return links.flatMap(({ position, messageId, role }) =>
    messageId !== null && leftOut?.roles.includes(role)
      ? { position, messageId, reason: leftOut.reason, whole: true }
      : [],
  );
}

/** The entries after `from` that are still to be summarised, oldest first. It may stop short of `target`. */
function backlogOf(
  session: SessionData,
  from: number,
  target: number,
  tokensOf: (link: Link) => number,
): Link[] {
  const { entries } = session.records;
  const most = roomOf(session) * BACKLOG_BUDGETS;
  const count = Math.ceil(most / MESSAGE_TOKENS);
  if (from < (session.head.prompting.erasedThrough ?? 0)) {
    const end = entries.lastRememberedWithin(from, target, count);
    return entries.links(end, from + 1, Number.MAX_SAFE_INTEGER);
  }
  const newest = entries.links(target, from + 1, count);
  let left = sum(newest, tokensOf);
  const start = newest.findIndex((link) => {
    left -= tokensOf(link);
    return left < most;
  });
  return newest.slice(Math.max(0, start));
}

/** The first whole turns that are within the limits, and at least one. */
function firstTurns(
  links: Link[],
  limit: { tokens: number; turns?: number },
  tokensOf: (link: Link) => number,
): Link[] {
  let [tokens, bytes, turns, end] = [0, 0, 0, 0];
  for (const [index, link] of links.entries()) {
    if (startsTurn(link)) [end, turns] = [beforeNotes(links, index), turns + 1];
    tokens += tokensOf(link);
    bytes += link.bytes;
    const isOver =
      tokens > limit.tokens || bytes > SUMMARY_CALL_BYTES || turns > (limit.turns ?? Infinity);
    if (isOver && end > 0) return links.slice(0, end);
  }
  return links;
}

/** The summariser gets only text, so that any model can do it and cannot mistake a tool call for its own. */
function linesOf(messages: ModelMessage[]): SummaryRequest["conversation"] {
  return messages.flatMap(({ role, content }) =>
    (content as Exclude<typeof content, string>).flatMap((part) => {
      if (part.type === "text") return { role, text: part.text };
      if (part.type === "file")
        return { role, text: `(a file: ${part.filename ?? part.mediaType})` };
      if (part.type === "tool-call") {
        return { role, text: `(calls ${part.toolName} with ${JSON.stringify(part.input)})` };
      }
      if (part.type !== "tool-result" || !("value" in part.output)) return [];
      const { type, value } = part.output;
      const shown =
        type === "content" ? value.map((item) => ("text" in item ? item.text : "(a file)")) : value;
      return { role, text: typeof shown === "string" ? shown : JSON.stringify(shown) };
    }),
  );
}
