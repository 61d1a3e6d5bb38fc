import type { Refusal } from "../protocol/reports.ts";
import type { SessionData } from "../session/change.ts";
import type { Trial } from "../session/context.ts";
import type { Link } from "../session/records.ts";
import { sum } from "./tokens.ts";
import { clipTokensOf, currentPlan, NO_FILES, Window } from "./window.ts";

/** How many smaller prompts are tried after a refusal. */
const REDUCTIONS = 3;

/** The share of a too long prompt that each try keeps. */
const SHARES = [0.6, 0.25, 0.06];

/**
 * The model's limit lies between the refused size and the next smaller one. This share of the refused size is
 * the guess.
 */
const LEARNT_SHARE = 0.75;

/** No model has a smaller window, so a refusal of less was not about its size. */
const MIN_LEARNT_TOKENS = 1_000;

const HUGE_TOKENS = 4_000;

type Reduction = (window: Window) => unknown;

/**
 * The smaller prompts to try after a refusal, each with less than the one before. Providers seldom say what
 * they object to, so the last one leaves little but the turn's own input (M2).
 */
export function reductionsOf(session: SessionData, refusal: Refusal): Trial[] {
  const plan = currentPlan(session);
  const whole = new Window(session, plan);
  const { overhead, learntTokens } = session.head.prompting;
  const seen = new Set([fingerprintOf(whole)]);
  const trials: Trial[] = [];
  let refused = whole;
  for (const reduce of reductionsFor(refusal, whole.tokens)) {
    const window = new Window(session, plan);
    reduce(window);
    if (seen.has(fingerprintOf(window))) continue;
    seen.add(fingerprintOf(window));
    const { cut, limits, tokens } = window;
    const refusedTokens = refused.tokens + overhead;
    // One message can cause a refusal that gives no reason. Only a second cut shows that it was the size.
    const isCutAgain = refusal === "other" && cut.start !== whole.cut.start && whole.cut.start > 0;
    const wasAboutSize = (refusal === "too-long" || isCutAgain) && isOnlyTextCut(refused, window);
    const learnt = Math.ceil(Math.max(refusedTokens * LEARNT_SHARE, tokens + overhead));
    const learns = wasAboutSize && refusedTokens > MIN_LEARNT_TOKENS;
    trials.push({ cut, limits, learntTokens: learns ? learnt : learntTokens });
    refused = window;
  }
  return trials.length > REDUCTIONS
    ? trials.toSpliced(REDUCTIONS - 1, trials.length - REDUCTIONS)
    : trials;
}

/** A document's tokens are only a guess, so a budget is learnt only when less text made a prompt fit (R3). */
function isOnlyTextCut(refused: Window, smaller: Window): boolean {
  const filesIn = (window: Window): number =>
    sum(window.links, (link) => window.filesOf(link).length);
  return refused.documents.length === 0 && filesIn(refused) === filesIn(smaller);
}

function reductionsFor(refusal: Refusal, tokens: number): Reduction[] {
  const reason = refusal === "filtered" ? "filtered" : "refused";
  const dropFiles = (window: Window, links: Link[]): boolean => {
    const holders = links.filter((link) => window.filesOf(link).length > 0);
    for (const link of holders) window.omit(link, reason, NO_FILES);
    return holders.length > 0;
  };
  const dropReasoning = (window: Window): boolean => {
    const holders = window.earlier.filter(({ size }) => size.reasons);
    for (const link of holders) window.omit(link, reason, { reasoning: true });
    return holders.length > 0;
  };
  const dropUnanswered = (window: Window): boolean => {
    const links = unanswered(window);
    for (const link of links) window.omit(link, reason, { whole: true });
    return links.length > 0;
  };
  if (refusal === "too-long") {
    const dropDocuments = (window: Window, links: Link[]): boolean =>
      dropFiles(
        window,
        links.filter((link) => window.documents.includes(link)),
      );
    const documentsFirst: Reduction = (window) =>
      dropDocuments(window, unanswered(window)) || dropDocuments(window, window.earlier);
    const cuts = SHARES.map(
      (share, index): Reduction =>
        (window) => {
          (index > 0 ? dropFiles : dropDocuments)(window, window.earlier);
          window.clipAllTo(clipTokensOf(tokens * share)).keep(tokens * share);
        },
    );
    return [documentsFirst, ...cuts];
  }
  const likeliest: Reduction = (window) =>
    (refusal === "reasoning" && dropReasoning(window)) ||
    dropFiles(window, unanswered(window)) ||
    (refusal === "files" && (dropFiles(window, window.earlier) || window.omitDraftFiles())) ||
    dropUnanswered(window) ||
    dropFiles(window, window.earlier);
  const suspects = (window: Window): Window => {
    dropUnanswered(window);
    dropFiles(window, window.earlier);
    dropReasoning(window);
    window.omitDraftFiles();
    return window.clipAllTo(HUGE_TOKENS);
  };
  const history = [0.5, 0.2, 0].map(
    (share): Reduction =>
      (window) =>
        suspects(window).keep(tokens * share),
  );
  return [likeliest, suspects, ...history];
}

/** The inputs since the model last said anything, but for the turn's own. */
function unanswered({ earlier }: Window): Link[] {
  const replied = earlier.findLastIndex(({ role }) => role === "assistant");
  const since = earlier.findLastIndex(
    ({ role, size }, at) => at < replied && role === "user" && !size.during,
  );
  // What arrived during the last answered turn is stored before its reply, and was not in its prompt.
  return earlier.filter(({ role }, at) => role === "user" && at > since);
}

function fingerprintOf({ cut, draftClip, limits }: Window): string {
  return JSON.stringify([cut, draftClip, limits.withoutFiles]);
}
