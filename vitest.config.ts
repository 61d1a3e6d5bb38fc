import { resolve } from "node:path";
import { cloudflareTest } from "@cloudflare/vitest-plugin";
import { normalizePath } from "vite";
import { configDefaults, defineConfig } from "vitest/config";
import { SlowFirst } from "./test/support/slow-first.ts";

// Tests wait on conditions, so a timeout is only reached by a failure, however busy the machine.
const timeouts = { testTimeout: 120_000, hookTimeout: 120_000 };

const sourceFolder = normalizePath(resolve("src")).replace(/\W/g, "\\$&");
const SOURCES = new RegExp(`^${sourceFolder}/.*\\.ts$`);

const HEAP_TESTS = ["test/**/heap.test.ts", "test/engine/bounds/crash-loop.test.ts"];

// The tooling around workerd would otherwise fetch metadata and send usage reports.
process.env.CLOUDFLARE_CF_FETCH_ENABLED = "false";
process.env.WRANGLER_SEND_METRICS = "false";
process.env.WRANGLER_SEND_ERROR_REPORTS = "false";

export default defineConfig({
  test: {
    // Many tests wait for an alarm, a lease or a token to run out, and use no CPU meanwhile.
    maxWorkers: 5,
    globalSetup: "test/support/each-run.ts",
    sequence: { sequencer: SlowFirst },
    // Vite does not load `src`, so in watch mode it cannot tell which tests a change there affects.
    forceRerunTriggers: [...configDefaults.forceRerunTriggers, "**/src/**"],
    projects: [
      {
        // The examples import Stet by its name, as an application does.
        resolve: {
          alias: [
            { find: /^stet$/, replacement: resolve("src/node.ts") },
            { find: "stet/testing", replacement: resolve("src/testing/index.ts") },
          ],
        },
        test: {
          ...timeouts,
          name: "node",
          isolate: false,
          // Node runs `src` itself, as it does for the simulator. That is quicker than Vite's copy of it.
          server: { deps: { external: [SOURCES] } },
          setupFiles: "test/support/each-file.ts",
          include: ["{test,examples}/**/*.test.{ts,tsx}"],
          exclude: ["test/web/**", "test/actors/**", "test/assistant-ui/**", ...HEAP_TESTS],
        },
      },
      // These push hundreds of megabytes through an isolate's heap. `npm run test:heap` runs them.
      { test: { ...timeouts, name: "heap", include: HEAP_TESTS } },
      // These load JSX, which Node cannot, and set a global `window`, which no other test may find.
      {
        test: {
          ...timeouts,
          name: "assistant-ui",
          include: ["test/assistant-ui/**/*.test.{ts,tsx}"],
        },
      },
      {
        plugins: [
          cloudflareTest({
            wrangler: { configPath: "test/actors/wrangler.toml" },
            remoteBindings: false,
          }),
        ],
        test: { ...timeouts, name: "workerd", include: ["test/actors/**/*.test.ts"] },
      },
    ],
  },
});
