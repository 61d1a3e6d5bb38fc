import { diffArrays } from "diff";

/**
 * A text field turns every line end into "\n". This gives each line that was not edited its old end
 * back, and each new line the end that the file's first line has.
 */
export function withLineEnds(edited: string, original: string): string {
  if (!original.includes("\r")) return edited;
  const linesOf = (text: string): string[] => text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
  const usualEnd = /\r\n?|\n/.exec(original)?.[0] ?? "\n";
  const oldLines = linesOf(original);
  const plainLines = oldLines.map((line) => line.replace(/\r\n?$/, "\n"));
  let at = 0;
  return diffArrays(plainLines, linesOf(edited))
    .flatMap(({ added, removed, value }) => {
      if (added) return value.map((line) => line.replace(/\n$/, usualEnd));
      at += value.length;
      return removed ? [] : oldLines.slice(at - value.length, at);
    })
    .join("");
}
