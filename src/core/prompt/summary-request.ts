import type { ModelMessage } from "ai";
import type { SessionData } from "../session/change.ts";
import { type Omission, type Summary, WHOLE } from "../session/context.ts";
import type { Link } from "../session/records.ts";
import { givenMessages } from "./given-messages.ts";
import { loadText } from "./load-files.ts";
import { history } from "./prompt.ts";
import { MESSAGE_TOKENS, sum, textTokens } from "./tokens.ts";
import { beforeNotes, clipTokensOf, currentPlan, roomOf, startsTurn } from "./window.ts";

/** Of a backlog, only this many of the newest budgets are summarised. */
const BACKLOG_BUDGETS = 4;

/** The share of the budget that one call is given, and the least that a long summary leaves of it. */
const CALL_SHARE = 0.85;
const MIN_CALL_SHARE = 0.25;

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

/** M3. The oldest stretch up to `target` that no summary covers, as much as one call takes. */
export function nextSummary(
  session: SessionData,
  target: number,
): { request: SummaryRequest; covers: Omit<Summary, "text"> } | null {
  const { head, records } = session;
  const { summary, omissions } = currentPlan(session);
  const room = roomOf(session);
  const from = summary?.through ?? 0;
  // A summariser that has failed may have a smaller window than the model, so it is given less.
  const share = Math.max(CALL_SHARE - textTokens(summary?.text ?? "") / room, MIN_CALL_SHARE);
  const callTokens = Math.ceil((room * share) / 2 ** Math.min(head.prompting.failures, 3));
  const clip = Math.min(clipTokensOf(room), callTokens);
  const tokensOf = ({ size }: Link): number =>
    Math.min(size.tokens + (size.files?.textTokens ?? 0), clip);
  const backlog = room * BACKLOG_BUDGETS;
  const all = records.entries.links(target, from + 1, Math.ceil(backlog / MESSAGE_TOKENS));
  let left = sum(all, tokensOf);
  const tooOld = all.findIndex((link) => {
    left -= tokensOf(link);
    return left < backlog;
  });
  const links = firstTurns(all.slice(Math.max(0, tooOld)), callTokens, tokensOf);
  const [first, last] = [links[0], links.at(-1)];
  if (!first || !last) return null;
  const clips = links.map(({ position }) => ({ position, tokens: clip }) as Omission);
  const { userId = "", role = "owner" } = head.members[0] ?? {};
  const messages = givenMessages(records.entries.chain(last.position, first.position), {
    plan: { ...WHOLE, omissions: [...omissions, ...clips] },
    creator: { userId, isCustomer: role !== "owner" },
    namesAuthors: head.members.length > 1 || role !== "owner",
    load: (file, tokens) => loadText(session, file, tokens),
  });
  const words = Math.round(
    Math.min(Math.max(room * SUMMARY_SHARE, MIN_SUMMARY_WORDS), MAX_SUMMARY_WORDS),
  );
  const isPartial = summary?.partial || first.parent > from;
  return {
    request: {
      earlierSummary: summary?.text ?? null,
      conversation: linesOf(history(messages)),
      words,
    },
    covers: { through: last.position, ...(isPartial && { partial: true }) },
  };
}

/** Whole turns within `tokens`, and at least one. */
function firstTurns(links: Link[], tokens: number, tokensOf: (link: Link) => number): Link[] {
  let [total, end] = [0, 0];
  for (const [index, link] of links.entries()) {
    if (startsTurn(link)) end = beforeNotes(links, index);
    total += tokensOf(link);
    if (total > tokens && end > 0) return links.slice(0, end);
  }
  return links;
}

/** A summariser gets text alone, so that any model will do and no call can be taken for its own. */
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
