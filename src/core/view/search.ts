import { missing } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Message } from "../protocol/types.ts";
import type { Caller } from "../session/access.ts";
import { authorizeReader } from "../session/access.ts";
import type { SessionData } from "../session/change.ts";
import type { ReaderKind } from "../session/head.ts";
import { stored } from "../session/records.ts";

const CONTEXT_CHARS = 60;

/** F4. Folding copies a text, and can make it 18 times as long, so it is done a window at a time. */
const WINDOW_CHARS = 32_000;
const OVERLAP_CHARS = 20 * FIXED_LIMITS.searchChars;

export interface Hit {
  messageId: string;
  snippet: string;
}

/**
 * O6. The messages whose words hold `q`, newest first, among those that the caller may read. It
 * reads one at a time, and keeps no index, so an erasure has nothing more to remove.
 */
export function search(
  session: SessionData,
  { q, before, limit = FIXED_LIMITS.searchHits }: { q: string; before?: string; limit?: number },
  caller: Caller,
): { hits: Hit[]; hasMore: boolean } {
  const wanted = foldCase(q);
  const hits: Hit[] = [];
  for (const { id, parts } of messagesBefore(
    session,
    authorizeReader(session, caller).kind,
    before,
  )) {
    const text = parts
      .flatMap((part) =>
        part.type === "text" ? part.text : (part.type === "file" && part.filename) || [],
      )
      .join(" ");
    const at = placeOf(wanted, text);
    if (at < 0) continue;
    if (hits.length === limit) return { hits, hasMore: true };
    hits.push({ messageId: id, snippet: snippetOf(text, at, q.length) });
  }
  return { hits, hasMore: false };
}

/** About where the folded words are in a text, or -1. Folding changes lengths, so it halves. */
function placeOf(wanted: string, text: string): number {
  for (let start = 0; start < text.length; start += WINDOW_CHARS) {
    const window = text.slice(start, start + WINDOW_CHARS + OVERLAP_CHARS);
    const foldedAt = foldCase(window).indexOf(wanted);
    if (foldedAt < 0) continue;
    let [low, high] = [0, window.length];
    while (high - low > CONTEXT_CHARS / 4) {
      const middle = (low + high) >> 1;
      if (foldCase(window.slice(0, middle)).length <= foldedAt) low = middle;
      else high = middle;
    }
    return start + low;
  }
  return -1;
}

function* messagesBefore(
  { records, draft }: SessionData,
  kind: ReaderKind,
  before?: string,
): Generator<Message> {
  if (draft && before === undefined) yield draft;
  const isNewest = before === undefined || before === draft?.id;
  let end = isNewest
    ? Number.MAX_SAFE_INTEGER
    : (records.entries.find(before) ?? missing("message"));
  for (
    let links = records.entries.before(end, 200, kind);
    links.length > 0;
    links = records.entries.before(end, 200, kind)
  ) {
    for (const { position } of links) {
      yield stored(records.entries.get(position).message, "a message");
      end = position;
    }
  }
}

/**
 * Text without its letter case, in any script. Going by way of capitals makes "ß" meet "SS". What
 * is left differs only in Greek's final sigma, and in the dot that Turkish "İ" leaves behind.
 */
export function foldCase(text: string): string {
  const lower = text.normalize("NFKC").toUpperCase().toLowerCase();
  return lower.replaceAll("ς", "σ").replaceAll("i\u0307", "i").replace(/\s+/g, " ");
}

function snippetOf(text: string, at: number, length: number): string {
  const [start, end] = [Math.max(0, at - CONTEXT_CHARS), at + length + 1.25 * CONTEXT_CHARS];
  // A slice would keep the whole text alive, and a copy does not.
  const words = structuredClone(text.slice(start, end)).replace(/\s+/g, " ").trim().toWellFormed();
  return `${start > 0 ? "…" : ""}${words}${end < text.length ? "…" : ""}`;
}
