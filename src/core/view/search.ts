import { missing } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Message } from "../protocol/types.ts";
import type { Caller, ReaderKind } from "../session/access.ts";
import { authorizeReader } from "../session/access.ts";
import type { SessionData } from "../session/change.ts";
import { stored } from "../session/records.ts";

const CONTEXT_CHARS = 60;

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
    const at = foldCase(text).indexOf(wanted);
    if (at < 0) continue;
    if (hits.length === limit) return { hits, hasMore: true };
    hits.push({ messageId: id, snippet: snippetOf(text, at, q.length) });
  }
  return { hits, hasMore: false };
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

/** Folding changes lengths, so the place in the text itself is found by halving. */
function snippetOf(text: string, foldedAt: number, length: number): string {
  let [low, high] = [0, text.length];
  while (high - low > CONTEXT_CHARS / 4) {
    const middle = (low + high) >> 1;
    if (foldCase(text.slice(0, middle)).length <= foldedAt) low = middle;
    else high = middle;
  }
  const [start, end] = [Math.max(0, low - CONTEXT_CHARS), high + length + CONTEXT_CHARS];
  const words = text.slice(start, end).replace(/\s+/g, " ").trim().toWellFormed();
  return `${start > 0 ? "…" : ""}${words}${end < text.length ? "…" : ""}`;
}
