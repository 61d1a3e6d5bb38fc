import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem, type } from "node:os";
import { join } from "node:path";
import { ROOT, versionOf } from "../harness/bundle.ts";
import { chartOf } from "./chart.ts";
import type { Figure } from "./figure.ts";
import { tablesOf } from "./tables.ts";

const PAGE = join(ROOT, "docs/performance.md");
const CHART = join(ROOT, "docs/performance.svg");

/** The tables that the page has no marker for, and that `publish` would so leave out. */
export function unplacedTables(figures: Figure[]): string[] {
  const page = readFileSync(PAGE, "utf8");
  return [...tablesOf(figures).keys()].filter((name) => !page.includes(`<!-- bench:${name} -->`));
}

/** Redraws the chart, and rewrites what stands between each pair of markers in the page. */
export function publish(figures: Figure[]): void {
  const blocks = tablesOf(figures).set("machine", machine());
  const page = readFileSync(PAGE, "utf8").replace(
    /(<!-- bench:(\w+) -->).*?(<!-- \/bench -->)/gs,
    (_, start, name, end) => [start, blocks.get(name), end].join("\n\n"),
  );
  writeFileSync(PAGE, page);
  writeFileSync(CHART, chartOf(figures));
}

function machine(): string {
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`;
  const memory = `${Math.round(totalmem() / 2 ** 30)} GB`;
  const versions = [
    `Node ${process.versions.node}`,
    ...["workerd", "ai"].map((name) => `\`${name}\` ${versionOf(name)}`),
    ...["@cloudflare/ai-chat", "agents"].map((name) => `\`${name}\` ${versionOf(name, "peer")}`),
  ];
  const day = new Date().toISOString().slice(0, 10);
  return `Measured on ${day}, on ${hardware} with ${memory}, under ${type()}:\n${versions.join(", ")}.`;
}
