import { requireChromium } from "./chromium.ts";
import { runNode } from "./run.mjs";
import { buildWeb } from "./web.ts";

const CHROMIUM_PATH = await requireChromium();
await buildWeb();
await runNode(
  "node_modules/vitest/vitest.mjs",
  ["run", "--config", "vitest.browser.config.ts", ...process.argv.slice(2)],
  { env: { ...process.env, CHROMIUM_PATH } },
);
