/** Time, as a run and the engine get it. Tests give one that they move by hand. */
export interface Clock {
  now(): number;
  /** Returns a function that cancels the timer. */
  setTimer(ms: number, task: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  setTimer(ms, task) {
    const timer = setTimeout(task, ms);
    return () => clearTimeout(timer);
  },
};

/** Settles as `work` does, or rejects with `late()` after `ms`. */
export async function withTimeLimit<T>(
  clock: Clock,
  ms: number,
  work: T,
  late: () => Error,
): Promise<Awaited<T>> {
  const { promise, reject } = Promise.withResolvers<never>();
  const cancel = clock.setTimer(ms, () => reject(late()));
  try {
    return await Promise.race([work, promise]);
  } finally {
    cancel();
  }
}

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.setTimer(ms, resolve));
}
