import type { Nodes, PhrasingContent } from "mdast";
import type { Processor } from "unified";
import { type Formula, findMaths } from "./find-maths.ts";

const LITERAL = new Set(["code", "inlineCode", "image", "definition"]);
const SCHEME = "stet-formula:";

/** `C:\…`, `\\server\…`, `%HOME%\…`, `~\…` and `.\…`, whose backslashes escape nothing. */
const WINDOWS_PATH =
  /(?<![\w\\])(?:[A-Z]:\\|\\\\(?=\w+\\)|%\w+%\\|(?:~|\.\.?)\\(?=[\w.]))[^\s\0]*/g;

/**
 * Reads the two things that Markdown would damage, formulas and Windows paths, before it is parsed.
 * Parsing eats backslashes and stars, and a bar ends a table's cell. A first parse finds the code.
 */
export function remarkMaths(this: Processor): void {
  const parse = this.parser as NonNullable<Processor["parser"]>;
  this.parser = (source, file) => {
    const firstTree = parse(source, file) as Nodes;
    if (!/[$\\]/.test(source)) return Object.assign(firstTree, { data: { source } });
    const prose = withoutLiterals(source, firstTree);
    const formulas = findMaths(prose.replace(WINDOWS_PATH, hidePath));
    const paths = [...prose.matchAll(WINDOWS_PATH)]
      .map(({ index, 0: path }) => ({ start: index, end: index + path.length, path }))
      .filter(({ start, end }) => !formulas.some((one) => one.start < end && start < one.end));
    const rewritten = replaceRanges(source, [
      // An autolink holds no mark that Markdown reads, and may stand anywhere in a line.
      ...formulas.map((formula, index) => ({ ...formula, text: `<${SCHEME}${index}>` })),
      ...paths.map((path) => ({ ...path, text: path.path.replaceAll("\\", "\\\\") })),
    ]);
    const tree = rewritten === source ? firstTree : (parse(rewritten, file) as Nodes);
    insertFormulas(tree, formulas);
    return Object.assign(tree, { data: { source: rewritten } });
  };
}

/** A path that reaches a dollar sign may be part of a formula, as in `$A:\mathbb{R}$`. */
function hidePath(path: string): string {
  return /\$[.,;]?$|\\\)/.test(path) ? path : "\0".repeat(path.length);
}

function withoutLiterals(source: string, tree: Nodes): string {
  const hidden = literalsOf(tree).map((one) => ({
    ...one,
    text: "\0".repeat(one.end - one.start),
  }));
  return replaceRanges(source, hidden);
}

function literalsOf(node: Nodes): { start: number; end: number }[] {
  const [start = 0, end = 0] = [node.position?.start.offset, node.position?.end.offset];
  if (isLiteral(node)) return [{ start, end }];
  return "children" in node ? node.children.flatMap(literalsOf) : [];
}

function isLiteral(node: Nodes): boolean {
  // Part of a formula can look like a tag or a link, as in `a <b> c` and `f[x](y)`.
  if (node.type === "html") return /[$\\]/.test(node.value);
  if (node.type === "link") return /[$\\:]/.test(node.url);
  return LITERAL.has(node.type);
}

function replaceRanges(source: string, ranges: { start: number; end: number; text: string }[]) {
  let [result, at] = ["", 0];
  for (const { start, end, text } of ranges.toSorted((a, b) => a.start - b.start)) {
    result += source.slice(at, start) + text;
    at = end;
  }
  return result + source.slice(at);
}

function insertFormulas(node: Nodes, formulas: Formula[]): void {
  if (!("children" in node)) return;
  node.children.forEach((child, index) => {
    const isPlaceholder = child.type === "link" && child.url.startsWith(SCHEME);
    const formula = isPlaceholder && formulas[Number(child.url.slice(SCHEME.length))];
    if (formula) node.children[index] = nodeOf(formula);
    else insertFormulas(child, formulas);
  });
}

function nodeOf({ tex, isDisplay }: Formula): PhrasingContent {
  const hProperties = { className: [isDisplay ? "math-display" : "math-inline"] };
  return { type: "inlineCode", value: tex.trim(), data: { hProperties } };
}
