import type { Nodes } from "mdast";
import type { Processor } from "unified";

/** Starts the source of maths that belongs inside its line. It is also valid TeX to that effect. */
export const INLINE = "\\textstyle ";

const LITERAL = new Set([
  "code",
  "inlineCode",
  "math",
  "inlineMath",
  "link",
  "image",
  "definition",
]);

/**
 * `\[…\]`, `\(…\)`, and `$…$` by Pandoc's rule, which leaves prices alone: no space inside either
 * dollar, and no digit after the second. Any other escape is matched too, so that it is skipped.
 */
const DELIMITED =
  /\\\[([^\0]{1,4000}?)\\\]|\\\(([^\0]{1,1000}?)\\\)|\\.|\$(?![\s$])((?:\\.|[^\0$\\\n]){1,1000}?)(?<!\s)\$(?![\d$])/g;

/** `\[1\]` is a bracket that was escaped, as in a citation. */
const BRACKETED_WORDS = /^[\p{L}\d][\p{L}\d ,.]*$/u;

/**
 * Lets remark-math, which knows only `$$`, read the delimiters that models write. They have to be
 * changed in the source, since parsing eats backslashes and stars, and a first parse finds the code.
 */
export function remarkDelimiters(this: Processor): void {
  const parse = this.parser as NonNullable<Processor["parser"]>;
  this.parser = (source, file) => {
    const tree = parse(source, file);
    if (!/\$|\\[[(]/.test(source)) return tree;
    let [rewritten, at] = ["", 0];
    for (const [start, end] of literalsOf(tree as Nodes)) {
      rewritten += withDollars(source.slice(at, start)) + source.slice(start, end);
      at = end;
    }
    rewritten += withDollars(source.slice(at));
    return rewritten === source ? tree : parse(rewritten, file);
  };
}

function literalsOf(node: Nodes): [start: number, end: number][] {
  const { start, end } = node.position ?? {};
  if (LITERAL.has(node.type) && start && end) return [[start.offset ?? 0, end.offset ?? 0]];
  return "children" in node ? node.children.flatMap(literalsOf) : [];
}

function withDollars(prose: string): string {
  return prose.replace(DELIMITED, (whole, display?: string, round?: string, dollars?: string) => {
    const tex = display ?? round ?? dollars;
    if (tex === undefined || (display && BRACKETED_WORDS.test(display))) return whole;
    // On one line, none of it can be taken for a list, a heading or a quotation.
    return `$$ ${display ? "" : INLINE}${tex.replace(/\n[ \t>]*/g, " ")} $$`;
  });
}
