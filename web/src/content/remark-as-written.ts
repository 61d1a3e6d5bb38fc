import type { Emphasis, Nodes, Parents, Root, RootContent, Strong } from "mdast";
import { safeUrl } from "./safe-url.ts";

/**
 * Puts back the characters that Markdown would drop from ordinary prose: the stars of `2*3*4`, the
 * underscores of `__init__.py`, the brackets of `table[i](x)`, and a table's surplus cells.
 * It needs the parsed source in the tree's `data`, where `remarkMaths` leaves it.
 */
export function remarkAsWritten(): (tree: Root) => void {
  return (tree) => {
    const { source } = tree.data as { source: string };
    restore(tree, source, new Set(referencesOf(tree)));
    // Each block finds its own direction, so that Arabic and English can share a reply.
    for (const block of tree.children) {
      block.data = { ...block.data, hProperties: { dir: "auto" } };
    }
  };
}

function restore(parent: Parents, source: string, references: Set<string>): void {
  parent.children = parent.children.flatMap((node): RootContent[] => {
    if ("children" in node) restore(node, source, references);
    const [start = 0, end = 0] = [node.position?.start.offset, node.position?.end.offset];
    const text = (from: number, to: number) =>
      ({ type: "text", value: source.slice(from, to) }) as const;
    switch (node.type) {
      case "emphasis":
      case "strong": {
        const width = node.type === "strong" ? 2 : 1;
        if (!isAccidental(node, source, start, end)) return [node];
        return [text(start, start + width), ...node.children, text(end - width, end)];
      }
      case "link": {
        if (safeUrl(node.url) || !node.position) return [node];
        if (source[start] !== "[") return [text(start, end)];
        const labelEnd = node.children.at(-1)?.position?.end.offset ?? start + 1;
        return [text(start, start + 1), ...node.children, text(labelEnd, end)];
      }
      case "blockquote": {
        // In a list, "> 25" is a comparison.
        const [first, ...rest] = node.children;
        const sign =
          parent.type === "listItem" && /^> ?(?==|[$€£]?\d)/.exec(source.slice(start, end));
        if (!sign || first?.type !== "paragraph") return [node];
        return [
          { ...first, children: [text(start, start + sign[0].length), ...first.children] },
          ...rest,
        ];
      }
      case "definition":
        if (references.has(node.identifier)) return [node];
        return [{ type: "paragraph", children: [text(start, end)] }];
      case "table": {
        const cells = node.children.reduce((most, row) => Math.max(most, row.children.length), 0);
        const align = Array.from({ length: cells }, (_, index) => node.align?.[index] ?? null);
        return [{ ...node, align }];
      }
      default:
        return [node];
    }
  }) as Parents["children"];
}

/** Whether the marks are more likely operators, wildcards or part of a name than emphasis. */
function isAccidental(
  node: Emphasis | Strong,
  source: string,
  start: number,
  end: number,
): boolean {
  const width = node.type === "strong" ? 2 : 1;
  const inside = source.slice(start + width, end - width);
  const [before, after] = [source[start - 1] ?? "", source.slice(end, end + 2)];
  if (source[start] === "_") {
    const isName = /^\w+$/.test(inside) && (width === 2 || /^[.(/]\w|^\(\)/.test(after));
    return isName || /[/\\.]/.test(before) || after.startsWith("/");
  }
  const opensInToken =
    /[a-z\d)]/i.test(before) || (/[/\\.,]/.test(before) && /^[/.*]/.test(inside));
  const closesInToken =
    /^[a-z\d(]/i.test(after) || (/[/\\.,]$/.test(inside) && /^[/.]/.test(after));
  const isGlob = /^[./]/.test(inside) && (width === 1 || /[/*]$|\s/.test(inside));
  // Part of a word may be bold.
  const mayBeInToken = width === 2 && /^\p{L}+$/u.test(inside);
  return isGlob || ((opensInToken || closesInToken) && !mayBeInToken);
}

function referencesOf(node: Nodes): string[] {
  const isReference = node.type === "linkReference" || node.type === "imageReference";
  const inner = "children" in node ? node.children.flatMap(referencesOf) : [];
  return isReference ? [node.identifier, ...inner] : inner;
}
