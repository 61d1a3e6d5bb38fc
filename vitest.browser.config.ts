import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/web/**/*.test.ts"],
    // Each wait has a limit of its own. This one must hold a whole tour on a busy machine.
    testTimeout: 300_000,
    hookTimeout: 180_000,
    maxWorkers: 1,
    // The files share one process, and so one Chromium.
    isolate: false,
  },
});
