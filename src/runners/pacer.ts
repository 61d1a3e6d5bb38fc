import type { Clock } from "./clock.ts";

/** A tick this late shows that the thread is behind. It then gives way, this many times at most. */
const LATE_MS = 5;
const MAX_YIELDS = 16;

/**
 * L5. Decides when a run's output is flushed. One timer serves the run and the model wrapper: a
 * tick releases the wrapper's deltas, lets them cross `streamText`, and flushes.
 */
export class Pacer {
  readonly #clock: Clock;
  readonly #intervalMs: () => number;
  readonly #flush: () => Promise<void>;
  readonly #held = new Set<() => void>();
  #stopped = false;
  #flushedAt = 0;
  /** Cancels the tick that is due, if one is. */
  #tick: (() => void) | undefined;
  #soon: Promise<void> | undefined;

  constructor(clock: Clock, intervalMs: () => number, flush: () => Promise<void>) {
    this.#clock = clock;
    this.#intervalMs = intervalMs;
    this.#flush = flush;
  }

  /** Flushes at once, and starts a new interval. */
  flushNow(): Promise<void> {
    this.#cancelTick();
    this.#flushedAt = this.#clock.now();
    if (this.#held.size > 0) this.flushOnTick();
    return this.#flush();
  }

  /** One macrotask is enough for whatever is inside `streamText` to come out of it. */
  flushSoon(): Promise<void> {
    this.#soon ??= new Promise<void>((resolve) => this.#clock.setTimer(0, resolve)).then(() => {
      this.#soon = undefined;
      return this.flushNow();
    });
    return this.#soon;
  }

  flushOnTick(): void {
    if (this.#tick !== undefined || this.#stopped) return;
    const intervalMs = this.#intervalMs();
    const waitMs = this.#flushedAt + intervalMs - this.#clock.now();
    this.#tickAfter(Math.max(0, Math.min(waitMs, intervalMs)), MAX_YIELDS);
  }

  /** The model wrapper holds deltas, and gives them up when `release` is called. */
  hold(release: () => void): void {
    this.#held.add(release);
    this.flushOnTick();
  }

  /** Flushes everything that the model has sent so far. */
  drain(): Promise<void> {
    const releases = [...this.#held];
    this.#held.clear();
    for (const release of releases) release();
    return this.flushSoon();
  }

  stop(): void {
    this.#stopped = true;
    this.#cancelTick();
  }

  /**
   * A thread that is behind reads one delta of each run per pass of its event loop. Flushing on
   * time would then mean a commit for every other delta, and falling further behind.
   */
  #tickAfter(waitMs: number, yields: number): void {
    const lateAt = this.#clock.now() + waitMs + LATE_MS;
    this.#tick = this.#clock.setTimer(waitMs, () => {
      if (yields > 0 && this.#clock.now() >= lateAt) this.#tickAfter(0, yields - 1);
      else void this.drain();
    });
  }

  #cancelTick(): void {
    this.#tick?.();
    this.#tick = undefined;
  }
}
