const STRETCH_CHARS = 2_000;
const FENCE = /^\s*(`{3,}|~{3,}|\$\$(?=\s*$))(.*)$/;

/**
 * Cuts Markdown where a new paragraph or heading starts outside code. As the text grows, only the
 * last stretch changes, so a long reply is not parsed from its start for every word.
 */
export function stretchesOf(text: string): { start: number; source: string }[] {
  const stretches = [];
  let [start, at] = [0, 0];
  let fence: string | null = null;
  let followsBlank = false;
  for (const line of text.split("\n")) {
    if (!fence && followsBlank && at - start > STRETCH_CHARS && /^[#\p{L}]/u.test(line)) {
      stretches.push({ start, source: text.slice(start, at) });
      start = at;
    }
    fence = fenceAfter(line, fence);
    followsBlank = line.trim() === "";
    at += line.length + 1;
  }
  return [...stretches, { start, source: text.slice(start) }];
}

/** The marks of the fence that is open after this line, if one is. */
export function fenceAfter(line: string, open: string | null): string | null {
  const [, marks, rest = ""] = FENCE.exec(line) ?? [];
  if (!marks) return open;
  if (!open) return marks;
  return marks.startsWith(open) && rest.trim() === "" ? null : open;
}
