import { afterAll, vi } from "vitest";

// One process runs many test files, so that it loads `src` and each package once. Every file still
// gets its own copy of the tests' helpers, because some start servers and add hooks as they load.
vi.resetModules();

afterAll(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
  Reflect.deleteProperty(globalThis, "AI_SDK_LOG_WARNINGS");
});
