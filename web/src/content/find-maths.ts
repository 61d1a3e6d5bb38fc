/** A formula in a reply. `start` and `end` include its delimiters. */
export interface Formula {
  start: number;
  end: number;
  tex: string;
  isDisplay: boolean;
}

const BRACES = /\{[^{}]*\}/g;
/** Two letters that are no such word may be a product, as in `y = mx + b`. */
const WORD = /\p{L}{3}|^(?:or|to|is|in|of|at|on|vs|ou|et|de)$/u;

/** Tried in order at each place where a formula could start. None can hold a NUL, which hides code. */
const NOTATIONS: { pattern: RegExp; isDisplay: boolean; accepts(tex: string): boolean }[] = [
  {
    pattern: /(?<=^[ \t>]*)\$\$[ \t\r]*(\n[^\0$]{1,4000}?)\n[ \t>]*\$\$(?=[ \t]*$)/my,
    isDisplay: true,
    accepts: (tex) => tex.trim() !== "",
  },
  {
    pattern: /(?<![$\w])\$\$(?!\$)((?:\\[^\0]|[^\0$\\]){1,4000}?)\$\$(?![$\w])/y,
    isDisplay: true,
    accepts: (tex) => !/\n\s*\n/.test(tex) && readsAsMaths(tex),
  },
  {
    // Pandoc's rule: no space inside either dollar, and no word or number against the outside.
    pattern: /(?<![$\w])\$(?![\s$])((?:\\.|[^\0$\\\n]){1,1000}?)(?<!\s)\$(?:(?=th\b)|(?![$\w{(]))/y,
    isDisplay: false,
    accepts: readsAsMaths,
  },
  {
    pattern: /\\\[([^\0]{1,4000}?)\\\]/y,
    isDisplay: true,
    // `\[1\]` is a bracket that was escaped, as in a citation.
    accepts: (tex) => !/^[\p{L}\d][\p{L}\d ,.]*$/u.test(tex),
  },
  { pattern: /\\\(([^\0]{1,1000}?)\\\)/y, isDisplay: false, accepts: () => true },
];

/** The formulas of a text, in order. Dollar signs also mark prices and variables, so a doubtful one is no formula. */
export function findMaths(text: string): Formula[] {
  const formulas: Formula[] = [];
  // Every escape is matched, so that `\$` and `\\[` are skipped.
  const openers = /\$+|\\./g;
  for (let opener = openers.exec(text); opener; opener = openers.exec(text)) {
    const formula = formulaAt(text, opener.index);
    if (!formula) continue;
    formulas.push(formula);
    openers.lastIndex = formula.end;
  }
  return formulas;
}

function formulaAt(text: string, start: number): Formula | null {
  for (const { pattern, isDisplay, accepts } of NOTATIONS) {
    pattern.lastIndex = start;
    // In a list or a quotation, each further line starts with that block's marks.
    const tex = pattern.exec(text)?.[1]?.replace(/\n[ \t>]*/g, "\n");
    if (tex !== undefined && accepts(tex)) return { start, end: pattern.lastIndex, tex, isDisplay };
  }
  return null;
}

/** What lies between two prices or two shell variables has words, unpaired brackets or a loose end. */
function readsAsMaths(source: string): boolean {
  const tex = source.trim();
  if (/\\[a-z]{2,}/i.test(tex) && !/^[A-Z_]{3,}\\/.test(tex)) return true;
  if (!/[\p{L}\d]/u.test(tex) || /^[)\]},;:/]|^\|\s/.test(tex)) return false;
  if (/(?<![\^_])[-–—+*/=:,;<>~&([{]$|\s\|$/.test(tex)) return false;
  if (tex.match(/[([{]/g)?.length !== tex.match(/[)\]}]/g)?.length) return false;
  const outsideBraces = tex.replace(BRACES, "{}");
  const hasRelation = /[=^]/.test(tex);
  const words = source.replace(BRACES, "{}").match(/(?<=\s)\p{L}{2,}(?=\s)/gu) ?? [];
  if (words.some((word) => WORD.test(word))) return false;
  if (/\p{L}{2}\s+[\p{L}\d]|[\p{L}\d]\s+\p{L}{2}|\p{L}{4}|\p{Lo}/u.test(outsideBraces))
    return hasRelation;
  // As in "$5-10$", where one price has its sign before it and the other after.
  const isTwoPrices = /^[\d.,]+[kKM]?(?:[-–—~]|.*\s)[\d.,]+[kKM]?$/.test(tex);
  return hasRelation || !isTwoPrices;
}
