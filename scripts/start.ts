import { devFlags } from "./dev-flags.ts";
import { runNode } from "./run.mjs";
import { buildWeb } from "./web.ts";

await buildWeb();
await runNode("node_modules/wrangler/bin/wrangler.js", [
  "dev",
  "--var",
  "WORKSPACE:on",
  "SUBAGENTS:on",
  ...devFlags(process.argv.slice(2)),
]);
