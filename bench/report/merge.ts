const DATE_MARK = / \(measured on [^)]+\)$/;

/**
 * One Markdown table out of two, in which a fresh row replaces the old row with its label. An old
 * row that stays is marked with `oldDay`, unless it has a day already.
 */
export function mergeTables(old: string, fresh: string, oldDay: string | null): string {
  const [oldLines, freshLines] = [linesOf(old), linesOf(fresh)];
  const rows = new Map<string, string>();
  for (const line of oldLines.slice(2)) {
    const label = labelOf(line);
    const needsDay = oldDay !== null && !DATE_MARK.test(label);
    const marked = `| ${label} (measured on ${oldDay})${line.slice(line.indexOf(" | "))}`;
    rows.set(label.replace(DATE_MARK, ""), needsDay ? marked : line);
  }
  for (const line of freshLines.slice(2)) rows.set(labelOf(line), line);
  const headings = (freshLines.length > 0 ? freshLines : oldLines).slice(0, 2);
  return [...headings, ...rows.values()].join("\n");
}

function linesOf(table: string): string[] {
  return table.split(/\r?\n/).filter((line) => line.startsWith("|"));
}

function labelOf(line: string): string {
  return line.slice("| ".length, line.indexOf(" | "));
}
