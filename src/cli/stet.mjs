#!/usr/bin/env node
// The command line is plain JavaScript, because it has to start on whichever Node the user has.
import { init, Refusal } from "./init.mjs";
import { run } from "./run.mjs";
import { ensureNewEnoughNode, OFFLINE, stopWithParent } from "./toolchain.mjs";

const USAGE = `Usage:
  stet init <folder>      Write a new chat app into an empty or new folder.
  stet exec <tool> ...    Run a tool such as wrangler on a new enough Node, with usage reports off.`;

const [command, first, ...rest] = process.argv.slice(2);

if (command === "init" && first && !first.startsWith("-") && rest.length === 0) {
  try {
    init(first);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    console.error(error.message);
    process.exit(1);
  }
  const folder = /^[\w./-]+$/.test(first) ? first : `'${first.replaceAll("'", "'\\''")}'`;
  console.log(
    `Your app is in ${first}. Start it with:\n\n  cd ${folder}\n  npm install\n  npm start`,
  );
} else if (command === "exec" && first && !first.startsWith("-")) {
  stopWithParent();
  await ensureNewEnoughNode(process.cwd());
  const options = { env: { ...OFFLINE, ...process.env }, shell: process.platform === "win32" };
  await run(first, rest, options).catch(() => {
    console.error(`Could not start ${first}. Is it installed? Run npm install.`);
    process.exit(1);
  });
} else if ([command, first].some((word) => word === "--help" || word === "-h")) {
  console.log(USAGE);
} else {
  console.error(USAGE);
  process.exit(2);
}
