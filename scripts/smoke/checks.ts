/** Thrown by a check that this deployment gives no way to make. */
export class Skipped extends Error {}

/** A check may return a few words on what it saw. */
export type Check<Context> = (context: Context) => Promise<string | undefined>;

/**
 * Runs each check in order, prints a line for it, and returns how many were skipped. A failure sets
 * the exit code. An interrupt makes it throw, so that the caller can clean up.
 */
export async function runChecks<Context>(
  checks: Record<string, Check<Context>>,
  context: Context,
): Promise<number> {
  let skips = 0;
  const { promise: interrupted, reject } = Promise.withResolvers<never>();
  const interrupt = new Error("Interrupted.");
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => reject(interrupt));
  for (const [name, check] of Object.entries(checks)) {
    try {
      const saw = await Promise.race([check(context), interrupted]);
      console.log(`ok      ${name}${saw ? `: ${saw}` : ""}`);
    } catch (error) {
      if (error === interrupt) throw error;
      const isSkipped = error instanceof Skipped;
      console.log(`${isSkipped ? "skipped" : "FAILED "} ${name}: ${wordsOf(error)}`);
      if (isSkipped) skips++;
      else process.exitCode = 1;
    }
  }
  return skips;
}

/** `fetch` keeps the useful part of a failure in its cause. */
export function wordsOf(error: unknown): string {
  const { message, cause } = error as Error;
  return cause instanceof Error ? `${message}: ${cause.message}` : message;
}
