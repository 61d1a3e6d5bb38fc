import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem, type } from "node:os";
import { join } from "node:path";
import { ROOT, versionOf } from "../harness/bundle.ts";
import { chartOf } from "./chart.ts";
import type { Figure } from "./figure.ts";
import { mergeTables } from "./merge.ts";
import { tablesOf } from "./tables.ts";

const PAGE = join(ROOT, "docs/performance.md");
const CHART = join(ROOT, "docs/performance.svg");

const DATED_ROWS =
  "A row with a date was not run again. It is from the code and the versions of that day.";

/** The tables that the page has no marker for, and that `publish` would so leave out. */
export function unplacedTables(figures: Figure[]): string[] {
  const page = readFileSync(PAGE, "utf8");
  return [...tablesOf(figures).keys()].filter((name) => !page.includes(`<!-- bench:${name} -->`));
}

/**
 * Redraws the chart, and rewrites what stands between each pair of markers in the page. After a run
 * of only some workloads, the rows of the others stay, each with the day on which it was measured.
 */
export function publish(figures: Figure[], isWhole: boolean): void {
  const today = new Date().toISOString().slice(0, 10);
  const before = readFileSync(PAGE, "utf8");
  const lastDay = /Measured on ([\d-]{10})/.exec(before)?.[1] ?? "an earlier day";
  const tables = tablesOf(figures);
  const blockOf = (name: string, old: string): string => {
    if (name === "machine") return machine(today) + (isWhole ? "" : `\n${DATED_ROWS}`);
    const fresh = tables.get(name) ?? "";
    return isWhole ? fresh : mergeTables(old, fresh, lastDay === today ? null : lastDay);
  };
  const page = before.replace(
    /(<!-- bench:(\w+) -->)(.*?)(<!-- \/bench -->)/gs,
    (_, start, name, old, end) => [start, blockOf(name, old), end].filter(Boolean).join("\n\n"),
  );
  writeFileSync(PAGE, page);
  if (figures.some(({ charted }) => charted)) writeFileSync(CHART, chartOf(figures));
}

function machine(day: string): string {
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`;
  const memory = `${Math.round(totalmem() / 2 ** 30)} GB`;
  const versions = [
    `Node ${process.versions.node}`,
    ...["workerd", "ai"].map((name) => `\`${name}\` ${versionOf(name)}`),
    ...["@cloudflare/ai-chat", "agents"].map((name) => `\`${name}\` ${versionOf(name, "peer")}`),
  ];
  return `Measured on ${day}, on ${hardware} with ${memory}, under ${type()}:\n${versions.join(", ")}.`;
}
