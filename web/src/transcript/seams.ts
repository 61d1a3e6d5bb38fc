import type { Message, Part } from "stet/client";
import { fenceAfter } from "../content/stretches.ts";

/** How a reply is drawn so that a block which was cut in two shows as one, in the later reply. */
export interface Seam {
  /** Replaces its first text. */
  first?: string;
  /** Replaces its last text. */
  last?: string;
}

/** The seams of the replies that were interrupted inside a code block or a table, and then continued. */
export function seamsOf(messages: Message[]): Map<string, Seam> {
  const seams = new Map<string, Seam>();
  const replies = messages.filter(({ role, turnId }) => role === "assistant" && turnId !== null);
  for (const [index, earlier] of replies.entries()) {
    const later = replies[index + 1];
    if (earlier.status !== "interrupted" || later?.turnId !== earlier.turnId) continue;
    const texts = earlier.parts.filter(isContent);
    const [end, start] = [texts.at(-1), later.parts.find(isContent)];
    if (end?.type !== "text" || start?.type !== "text") continue;
    const seam = seams.get(earlier.id);
    const joined = join((texts.length === 1 ? seam?.first : undefined) ?? end.text, start.text);
    if (!joined) continue;
    seams.set(earlier.id, { ...seam, last: joined.before });
    seams.set(later.id, { first: joined.after });
  }
  return seams;
}

export function withSeam(parts: Part[], { first, last }: Seam): Part[] {
  const [firstAt, lastAt] = [parts.findIndex(isContent), parts.findLastIndex(isContent)];
  return parts.map((part, at) => {
    const text = (at === lastAt ? last : undefined) ?? (at === firstAt ? first : undefined);
    return text === undefined ? part : ({ ...part, text } as Part);
  });
}

function isContent({ type }: Part): boolean {
  return type === "text" || type === "file" || type === "dynamic-tool" || type.startsWith("tool-");
}

/** Moves the last block of `cut` in front of `rest`. Null if it is no open block, or if `rest` starts it afresh. */
export function join(cut: string, rest: string): { before: string; after: string } | null {
  const { start, fence } = lastBlockOf(cut);
  const block = cut.slice(start);
  const after = fence ? joinCode(block, rest) : joinTable(block, rest);
  return after === null ? null : { before: cut.slice(0, start), after };
}

function lastBlockOf(text: string): { start: number; fence: string | null } {
  let [start, at, followsBlank] = [0, 0, false];
  let fence: string | null = null;
  for (const line of text.split("\n")) {
    if (!fence && followsBlank && /^\S/.test(line)) start = at;
    fence = fenceAfter(line, fence);
    followsBlank = line.trim() === "";
    at += line.length + 1;
  }
  return { start, fence };
}

/** A model often opens the fence again before it goes on. */
function joinCode(block: string, rest: string): string | null {
  const reopened = /^\s*(?:`{3,}|~{3,})\w\S*\n/.exec(rest);
  if (!reopened)
    return block + (/^(```|~~~)/.test(rest) && /[^\n`~]$/.test(block) ? "\n" : "") + rest;
  const code = rest.slice(reopened[0].length);
  const firstLine = /(?:```|~~~).*\n(.+)\n/.exec(block)?.[1];
  if (firstLine && code.startsWith(firstLine)) return null;
  // It goes on either with the line that was cut, from that line's start, or with the next.
  const wholeLines = block.slice(0, block.lastIndexOf("\n") + 1);
  const cutLine = block.slice(wholeLines.length);
  return code.startsWith(cutLine) ? wholeLines + code : `${block}\n${code}`;
}

function joinTable(block: string, rest: string): string | null {
  const rows = block.split("\n").filter((line) => line.trimStart().startsWith("|"));
  if (rows.length === 0 || !/(^|\n)\s*\|[^\n]*\n?$/.test(block)) return null;
  const [nextLine = ""] = rest.split("\n", 1);
  if (rows.length > 1 && rest.trimStart().startsWith(rows[0] ?? "")) return null;
  const barsOf = (row = ""): number => row.split("|").length - 1;
  const startsRow = rows.length > 1 && /^\|/.test(nextLine) && barsOf(nextLine) === barsOf(rows[0]);
  if (!startsRow || block.endsWith("\n")) return block + rest;
  const wholeRows = block.slice(0, block.lastIndexOf("\n") + 1);
  return rest.startsWith(block.slice(wholeRows.length)) ? wholeRows + rest : `${block}\n${rest}`;
}
