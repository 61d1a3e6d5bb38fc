import { parseArgs } from "node:util";
import type { Findings } from "./chaos/audit.ts";
import { runLongTurn } from "./chaos/long-turn.ts";
import { runShop } from "./chaos/shop.ts";
import { runTree } from "./chaos/tree.ts";

const USAGE =
  "Usage: npm run chaos -- [--kills 20] [--sessions 12] [--seed N] [--only shop|turn|calm-turn|tree|calm-tree]";

/** With fewer kills than this, the long turn and the tree run in a short form. */
const FULL_KILLS = 20;

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { kills: text, seed: text, sessions: text, only: text } });
const kills = Number(values.kills ?? FULL_KILLS);
const sessions = Number(values.sessions ?? 12);
const seed = Number(values.seed ?? Date.now() % 1_000_000);

const isFull = kills >= FULL_KILLS;
const turn = isFull
  ? { steps: 1_000, kills: 20, steers: 10, seed }
  : { steps: 70, kills: 3, steers: 2, seed };
const findings: Findings = { lost: [], doubled: [], stuck: [], leaked: [] };
const RUNS: Record<string, () => Promise<void>> = {
  shop: () => runShop({ kills, sessions, seed }, findings),
  turn: () => runLongTurn({ ...turn, failureRate: 0.1 }, findings),
  "calm-turn": () => runLongTurn({ ...turn, kills: 0, failureRate: 0 }, findings),
  tree: () => runTree(isFull ? 50 : 5, seed, findings),
  "calm-tree": () => runTree(0, seed, findings),
};

const chosen = Object.entries(RUNS).filter(([name]) =>
  values.only === undefined ? isFull || !name.startsWith("calm") : name === values.only,
);
const isCount = (value: number) => Number.isInteger(value) && value >= 0;
if (chosen.length === 0 || ![kills - 1, sessions - 1, seed].every(isCount)) {
  console.error(USAGE);
  process.exit(2);
}

console.log(`Seed ${seed}.\n`);
for (const [, run] of chosen) {
  await run();
  console.log();
}
for (const [kind, list] of Object.entries(findings)) {
  console.log([`${kind}: ${list.length}`, ...list.slice(0, 20)].join("\n  "));
}
if (Object.values(findings).flat().length > 0) process.exitCode = 1;
