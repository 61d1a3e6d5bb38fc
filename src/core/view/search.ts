import { missing } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Message } from "../protocol/types.ts";
import { authorizeReader, type Caller } from "../session/access.ts";
import type { SessionData } from "../session/change.ts";
import type { ReaderKind } from "../session/head.ts";
import { mustExist } from "../session/records.ts";

const CONTEXT_CHARS = 60;

/** Folding copies a text, and can make it 18 times as long, so it is done a window at a time (F4). */
const WINDOW_CHARS = 32_000;
const OVERLAP_CHARS = 20 * FIXED_LIMITS.searchChars;

const LINK = /\[([^[\]\n]+)\]\([^()\s]*\)/g;

/** The accents of Latin, Greek and Cyrillic, and the vowel signs that Hebrew and Arabic may omit. */
const ACCENTS = /[\u0300-\u036f]|[\u0591-\u05bd]|[\u05c1-\u05c2]|[\u064b-\u0652]/g;

/** Letters that Unicode does not split into a base and an accent, and typographer's quotes. */
const PLAIN: Record<string, string> = {
  ς: "σ",
  ø: "o",
  ł: "l",
  đ: "d",
  æ: "ae",
  œ: "oe",
  "‘": "'",
  "’": "'",
  "“": '"',
  "”": '"',
};
const NOT_PLAIN = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");

export interface Hit {
  messageId: string;
  snippet: string;
}

/**
 * The messages whose words hold `q`, newest first, among those that the caller may read. It reads one at a
 * time, and keeps no index, so an erasure has nothing more to remove (O6).
 */
export function search(
  session: SessionData,
  { q, before, limit = FIXED_LIMITS.searchHits }: { q: string; before?: string; limit?: number },
  caller: Caller,
): { hits: Hit[]; hasMore: boolean } {
  const find = finderOf(q);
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
    const found = find(text);
    if (!found) continue;
    if (hits.length === limit) return { hits, hasMore: true };
    hits.push({ messageId: id, snippet: snippetOf(found.text, found.at, q.length) });
  }
  return { hits, hasMore: false };
}

/**
 * Gives a function that looks for `q` in a text as it was written, and then as its Markdown reads.
 * It answers with the form that holds the words, and about where.
 */
export function finderOf(q: string): (text: string) => { text: string; at: number } | null {
  const wanted = foldText(q) || q;
  // A mark that the query has, as in `snake_case`, is taken to be a character of the text.
  const marks = new RegExp(`[${[..."*_~`"].filter((mark) => !q.includes(mark)).join("")}]+`, "g");
  const unmarked = (text: string): string => text.replace(LINK, "$1").replace(marks, "");
  return (text) => {
    for (let start = 0; start < text.length; start += WINDOW_CHARS) {
      const window = text.slice(start, start + WINDOW_CHARS + OVERLAP_CHARS);
      const folded = foldText(window);
      if (folded.includes(wanted)) return { text, at: start + placeOf(wanted, window) };
      if (!unmarked(folded).includes(wanted)) continue;
      return { text: unmarked(window), at: placeOf(wanted, unmarked(window)) };
    }
    return null;
  };
}

/**
 * About where the folded words are in a text that holds them. Folding changes lengths, so it uses a binary
 * search.
 */
function placeOf(wanted: string, text: string): number {
  const foldedAt = foldText(text).indexOf(wanted);
  let [low, high] = [0, text.length];
  while (high - low > CONTEXT_CHARS / 4) {
    const middle = (low + high) >> 1;
    if (foldText(text.slice(0, middle)).length <= foldedAt) low = middle;
    else high = middle;
  }
  return low;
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
    for (const { position, message } of records.entries.getAll(
      links.map((link) => link.position),
    )) {
      yield mustExist(message, "a message");
      end = position;
    }
  }
}

/**
 * Text without its letter case or accents, in any script. Converting to upper case first makes "ß" match
 * "SS". It is composed again, so that a Korean or Japanese syllable matches only as a whole.
 */
function foldText(text: string): string {
  const bare = text.normalize("NFKD").replace(ACCENTS, "").normalize("NFC");
  const lower = bare.toUpperCase().toLowerCase();
  return lower
    .replace(NOT_PLAIN, (letter) => PLAIN[letter] ?? letter)
    .replace(/\s{2,}|[^\S ]/g, " ");
}

function snippetOf(text: string, at: number, length: number): string {
  const [start, end] = [Math.max(0, at - CONTEXT_CHARS), at + length + 1.25 * CONTEXT_CHARS];
  // A string slice keeps the whole text in memory, and a copy does not.
  const words = structuredClone(text.slice(start, end)).replace(/\s+/g, " ").trim().toWellFormed();
  return `${start > 0 ? "…" : ""}${words}${end < text.length ? "…" : ""}`;
}
