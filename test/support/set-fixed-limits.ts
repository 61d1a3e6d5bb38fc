import { FIXED_LIMITS } from "../../src/core/protocol/limits.ts";

// `bundleWorker` defines this, and runs this file before the Worker's own code.
declare const TEST_FIXED_LIMITS: string;

Object.assign(FIXED_LIMITS, JSON.parse(TEST_FIXED_LIMITS));
