import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { LeftOutReason } from "../protocol/types.ts";
import type { SessionData } from "../session/change.ts";
import {
  type ContextPlan,
  type Cut,
  type Omission,
  type ReplyLimits,
  type StepCut,
  WHOLE,
} from "../session/context.ts";
import type { Link } from "../session/records.ts";
import { leadText, stepsText } from "./notes.ts";
import { partsAfter, type ReplySize, replySizeOf } from "./own-steps.ts";
import { hasDocument, MAX_CHARS_PER_TOKEN, MESSAGE_TOKENS, sum, textTokens } from "./tokens.ts";

/** A cut leaves this share of the budget, so that many prompts extend each other before the next. */
const KEPT_BY_CUT = 0.6;

/**
 * An existing clip is kept until it is this far over the limit, because the limit varies with the provider's
 * counts.
 */
const CLIP_SLACK = 1.25;

const MIN_ROOM_TOKENS = 128;
const LEFT_OUT_TOKENS = 30;

export function currentPlan({ head, records }: SessionData): ContextPlan {
  return records.contexts.get(head.prompting.contextId) ?? WHOLE;
}

/** The estimated tokens that memory may take of a prompt (M4). */
export function roomOf({ head, settings }: SessionData): number {
  const { ratio, learntTokens, overhead } = head.prompting;
  const budget = Math.min(settings.contextTokens / ratio, learntTokens ?? Infinity);
  const room = Math.min(budget - overhead, settings.limits.promptChars / MAX_CHARS_PER_TOKEN);
  return Math.floor(Math.max(room, budget / 4, MIN_ROOM_TOKENS));
}

/** The most that one message may take of that room. */
export function clipTokensOf(room: number): number {
  return Math.floor(Math.max(room, MIN_ROOM_TOKENS) / 2);
}

/** Whether memory can be cut just before this entry. */
export function startsTurn({ role, size }: Link): boolean {
  return role === "user" && !size.during && !size.steer;
}

/**
 * Marks as a steer each input that was stored between two attempts at one turn. It starts no turn, so memory
 * must not be cut there.
 */
export function withInputsInsideTurns(links: Link[], openTurnId: string | undefined): Link[] {
  const isStored = (link: Link): boolean => link.turnId === null && startsTurn(link);
  if (!links.some(isStored)) return links;
  const marked = [...links];
  let [turnId, from]: [string | null, number] = [null, 0];
  for (let at = 0; at <= links.length; at++) {
    const next = at < links.length ? links[at]?.turnId : openTurnId;
    if (!next) continue;
    for (; next === turnId && from < at; from++) {
      const link = links[from] as Link;
      if (isStored(link)) marked[from] = { ...link, size: { ...link.size, steer: true } };
    }
    [turnId, from] = [next, at];
  }
  return marked;
}

/**
 * The limits on the open reply's own steps: those of the budget, or the lower ones learnt from a refused
 * prompt.
 */
export function replyLimitsOf(
  session: SessionData,
  learnt = session.head.turn?.attempt.prompt.limits,
): ReplyLimits {
  return {
    ...learnt,
    clipTokens: Math.min(learnt?.clipTokens ?? Infinity, clipTokensOf(roomOf(session))),
  };
}

export function draftSizeOf(
  session: SessionData,
  cut: StepCut | undefined,
  limits = replyLimitsOf(session),
): ReplySize {
  const parts = session.draft ? partsAfter(session.draft, cut) : [];
  return replySizeOf(parts, limits, session.settings.limits);
}

/** The links as the model gets them: without the steps that are cut (R2). */
export function withoutCutSteps(
  { records }: SessionData,
  links: Link[],
  cut: StepCut | undefined,
): Link[] {
  if (!cut) return links;
  const end = records.entries.find(cut.messageId) ?? Infinity;
  return links.flatMap((link) => {
    const { position, role, turnId, size } = link;
    if (position === cut.from)
      return { ...link, size: { ...size, tokens: size.tokens + textTokens(stepsText(cut)) } };
    if (position < cut.from || position > end || role === "user" || turnId === null) return link;
    if (position < end) return [];
    const bytes = size.files?.bytes.slice(cut.files) ?? [];
    const share = bytes.length / (size.files?.bytes.length ?? 1);
    const files =
      size.files && share > 0
        ? { bytes, tokens: size.files.tokens * share, textTokens: size.files.textTokens * share }
        : undefined;
    return { ...link, size: { ...size, tokens: Math.max(0, size.tokens - cut.tokens), files } };
  });
}

/**
 * The index at which the notes just before an input begin. They tell of a revert, and are never cut from that
 * input (E3).
 */
export function beforeNotes(links: Link[], input: number): number {
  let at = input;
  while (links[at - 1]?.role === null && links[at - 1]?.turnId === null) at--;
  return at;
}

/**
 * The stretch of memory that the model gets word for word, while a cut is worked out. It reads no
 * message's body, so no message can keep a session from being stopped or reverted (C5).
 */
export class Window {
  /** Oldest first. */
  links: Link[];
  /** The position of what the open turn answers, or 0 between turns. */
  readonly request: number;
  #omissions: Map<number, Omission[]>;
  #clipTokens: number;
  #limits: ReplyLimits;
  #draft: ReplySize;
  readonly #steps: StepCut | undefined;
  readonly #session: SessionData;
  readonly #leadTokens: number;

  constructor(session: SessionData, plan: ContextPlan) {
    const { head, records } = session;
    const room = roomOf(session);
    // More links than this cannot fit, so a long backlog is never walked (L6).
    const most = Math.ceil(room / MESSAGE_TOKENS) + FIXED_LIMITS.pageItems;
    const open = head.turn && records.turns.get(head.turn.id);
    const request =
      open && (open.startedBy?.notePosition ?? records.entries.find(open.turn.inputId));
    const own = request || head.memory.position;
    const later = records.entries.links(head.memory.position, own + 1, Number.MAX_SAFE_INTEGER);
    const links = [...records.entries.links(own, Math.min(plan.start, own), most), ...later].filter(
      ({ size }) => !head.turn || size.during !== head.turn.id,
    );
    this.links = withoutCutSteps(session, withInputsInsideTurns(links, head.turn?.id), plan.steps);
    this.request = request || 0;
    this.#steps = plan.steps;
    this.#session = session;
    this.#limits = replyLimitsOf(session);
    this.#omissions = Map.groupBy(plan.omissions, ({ position }) => position);
    this.#clipTokens = clipTokensOf(room);
    this.#leadTokens = plan.start > 0 ? textTokens(leadText(plan, false)) : 0;
    this.#draft = draftSizeOf(session, plan.steps);
  }

  get cut(): Cut {
    const [first] = this.links;
    const isWhole = !first || first.parent === 0;
    return {
      start: isWhole ? 0 : first.position,
      firstMessageId: isWhole ? null : (this.links.find(({ role }) => role)?.messageId ?? null),
      omissions: this.links.flatMap(({ position }) => this.#omissions.get(position) ?? []),
    };
  }

  get limits(): ReplyLimits {
    return this.#limits;
  }

  #limitDraft(limits: Partial<ReplyLimits>): void {
    this.#limits = { ...this.#limits, ...limits };
    this.#draft = draftSizeOf(this.#session, this.#steps, this.#limits);
  }

  /** The summary and the stretch itself, without the open reply. */
  get memoryTokens(): number {
    return this.#leadTokens + sum(this.links, (link) => this.tokensOf(link));
  }

  /** Leaves out the files in the open reply's own results. Returns whether it has any. */
  omitDraftFiles(): boolean {
    const hasFiles = this.#draft.files.length > 0;
    if (hasFiles) this.#limitDraft({ withoutFiles: true });
    return hasFiles;
  }

  /** The summary, the stretch itself and the open reply. */
  get tokens(): number {
    return this.#fixedTokens + sum(this.links, (link) => this.tokensOf(link));
  }

  /** What the open reply is clipped to, or 0 if it is whole. */
  get draftClip(): number {
    return this.#draft.clippedSteps > 0 ? this.#draft.tokens : 0;
  }

  /** The entries before the newest turn's input. */
  get earlier(): Link[] {
    return this.links.slice(0, Math.max(0, this.links.findLastIndex(startsTurn)));
  }

  /** The entries whose PDFs or sounds the model gets. */
  get documents(): Link[] {
    return this.links.filter((link) => hasDocument(link.size) && this.filesOf(link).length > 0);
  }

  get #fixedTokens(): number {
    return this.#leadTokens + this.#draft.tokens;
  }

  tokensOf(link: Link): number {
    const omissions = this.#omissions.get(link.position) ?? [];
    if (omissions.some(({ whole }) => whole)) return LEFT_OUT_TOKENS;
    const { files } = link.size;
    const share = files ? this.filesOf(link).length / files.bytes.length : 0;
    const text = link.size.tokens + share * (files?.textTokens ?? 0);
    const media = Math.min(share * (files?.tokens ?? 0), this.#clipTokens);
    return Math.ceil(Math.min(text, clipOf(omissions)) + media);
  }

  /** The bytes of each file of this entry that the model gets. */
  filesOf({ position, size }: Link): number[] {
    const omissions = this.#omissions.get(position) ?? [];
    if (!size.files || omissions.some(({ whole }) => whole)) return [];
    const kept = keptFiles(size.files.bytes, omissions);
    return size.files.bytes.filter((_, index) => kept[index]);
  }

  omit(link: Link, reason: LeftOutReason, how: Partial<Omission>): void {
    const { position, messageId } = link;
    if (messageId === null) return;
    const earlier = this.#omissions.get(position) ?? [];
    const omission = { position, messageId, reason, ...how };
    if (earlier.some((old) => old.whole || JSON.stringify(old) === JSON.stringify(omission)))
      return;
    this.#omissions.set(position, [...earlier, omission]);
  }

  /** Omits or clips what never fits: huge texts, files of unsupported types, and files past their limits. */
  trim(): this {
    for (const link of this.links) if (link.size.unsupported) this.omit(link, "unsupported", {});
    this.#trimFiles();
    // A reply's steps are summarised before they are clipped, unless no prompt could hold them (R2).
    const room = roomOf(this.#session);
    const own = this.#session.head.turn ? this.earlier.length : Infinity;
    const isSpared = ({ role, size }: Link, at: number): boolean =>
      (at > own || (size.hasSteps === true && this.#session.settings.hasSummarizer)) &&
      role === "assistant" &&
      size.tokens <= room;
    return this.clipTo(
      this.#clipTokens,
      this.links.filter((link, at) => !isSpared(link, at)),
    );
  }

  /** After a refusal: clips each message to `tokens`, and the open reply as a whole. */
  clipAllTo(tokens: number): this {
    const clipTokens = Math.min(this.#limits.clipTokens, tokens);
    if (this.#draft.textTokens > clipTokens) this.#limitDraft({ clipTokens, forAllSteps: true });
    return this.clipTo(tokens);
  }

  /** Clips each message that is over `tokens` (M4). */
  clipTo(tokens: number, links = this.links): this {
    this.#clipTokens = Math.min(this.#clipTokens, tokens);
    for (const link of links) {
      const { size, position } = link;
      const text =
        size.tokens + (this.filesOf(link).length > 0 ? (size.files?.textTokens ?? 0) : 0);
      const isLoose = clipOf(this.#omissions.get(position) ?? []) > tokens * CLIP_SLACK;
      if (text > tokens + MESSAGE_TOKENS && isLoose) this.omit(link, "too_large", { tokens });
    }
    return this;
  }

  /** Cuts, if it is over the room. */
  fit(room: number): this {
    const isOver =
      this.tokens > room ||
      ((this.links[0]?.parent ?? 0) > 0 && this.links[0]?.role === "assistant");
    return isOver ? this.keep(room * KEPT_BY_CUT) : this;
  }

  /** Drops the oldest turns until it is within `tokens`. The newest turn always stays. */
  keep(tokens: number): this {
    this.links = this.links.slice(this.boundary(tokens - this.#fixedTokens));
    return this;
  }

  /** The index of the oldest turn from which the entries are within `tokens`, or else of the newest. */
  boundary(tokens: number): number {
    const { links } = this;
    let at = -1;
    let total = 0;
    for (let index = links.length - 1; index >= 0 && (at < 0 || total <= tokens); index--) {
      const link = links[index] as Link;
      total += this.tokensOf(link);
      if (startsTurn(link) && (at < 0 || total <= tokens)) at = index;
    }
    if (total <= tokens && links[0]?.parent === 0) return 0;
    return beforeNotes(links, Math.max(0, at));
  }

  /**
   * Once a limit is passed, older files are omitted until half of it is free, so the prompt
   * seldom changes (F2).
   */
  #trimFiles(): void {
    const { promptFileBytes, promptFiles } = this.#session.settings.limits;
    const holders = this.links.filter((link) => this.filesOf(link).length > 0).reverse();
    for (const link of holders) {
      const bytes = this.filesOf(link);
      if (bytes.length <= promptFiles && sum(bytes, Number) <= promptFileBytes) continue;
      this.omit(link, "too_large", { files: { bytes: promptFileBytes, count: promptFiles } });
    }
    const all = [...this.#draft.files, ...holders.flatMap((link) => this.filesOf(link))];
    if (all.length <= promptFiles && sum(all, Number) <= promptFileBytes) return;
    const seen = [...this.#draft.files];
    for (const link of holders) {
      const isNewest = seen.length === 0;
      seen.push(...this.filesOf(link));
      const fits = seen.length <= promptFiles / 2 && sum(seen, Number) <= promptFileBytes / 2;
      if (!isNewest && !fits) this.omit(link, "too_large", NO_FILES);
    }
  }
}

export const NO_FILES = { files: { bytes: 0, count: 0 } };

/** The tokens that a message's text is clipped to. */
export function clipOf(omissions: Omission[]): number {
  return Math.min(...omissions.map(({ tokens = Infinity }) => tokens));
}

/** Whether each of a message's usable files is given, from the bytes of each. */
export function keptFiles(sizes: number[], omissions: Omission[]): boolean[] {
  let bytes = Math.min(...omissions.map(({ files }) => files?.bytes ?? Infinity));
  let count = Math.min(...omissions.map(({ files }) => files?.count ?? Infinity));
  const kept = sizes.map(() => false);
  for (const [index, size] of [...sizes.entries()].reverse()) {
    if (size > bytes || count < 1 || omissions.some(({ file }) => file === index)) continue;
    kept[index] = true;
    bytes -= size;
    count--;
  }
  return kept;
}
