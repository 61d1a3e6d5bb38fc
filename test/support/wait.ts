import { setTimeout as sleep } from "node:timers/promises";

/** Long, because it is only reached when a test fails, and a busy machine must not reach it. */
export const WAIT_MS = Number(process.env.STET_TEST_WAIT_MS ?? 45_000);

export type Falsy = false | 0 | "" | null | undefined;

/** Resolves with the first truthy value of `probe`. For conditions that send no event. */
export async function eventually<T>(
  probe: () => T | Falsy | Promise<T | Falsy>,
  timeoutMs = WAIT_MS,
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${probe}`);
    await sleep(50);
  }
}
