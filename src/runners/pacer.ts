import { type Clock, sleep } from "../system/clock.ts";

/** A tick is postponed while output is waiting to be read, for at most this many passes of the event loop. */
const MAX_YIELDS = 16;

/**
 * Decides when a run's output is flushed. One timer serves the run, the model wrapper and `turn.fetch`: a
 * tick releases what those two hold, lets it cross `streamText`, and flushes (L5).
 */
export class Pacer {
  readonly #clock: Clock;
  readonly #intervalMs: () => number;
  readonly #flush: () => Promise<void>;
  readonly #held = new Set<() => void>();
  readonly #heldEvents = new Set<() => void>();
  /** Released events are on their way through the provider, and must not be held a second time. */
  #isPassing = false;
  /** Whether output has come since the tick was last postponed. */
  #hasArrived = false;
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
    if (this.#held.size + this.#heldEvents.size > 0) this.flushOnTick();
    return this.#flush();
  }

  /** One macrotask is enough for whatever is inside `streamText` to come out of it. */
  flushSoon(): Promise<void> {
    this.#soon ??= sleep(this.#clock, 0).then(() => {
      this.#soon = undefined;
      this.#isPassing = false;
      return this.flushNow();
    });
    return this.#soon;
  }

  /** Call it for each piece of output that can wait. */
  flushOnTick(): void {
    this.#hasArrived = true;
    if (this.#tick !== undefined || this.#stopped) return;
    const intervalMs = this.#intervalMs();
    const waitMs = this.#flushedAt + intervalMs - this.#clock.now();
    this.#tickAfter(Math.max(0, Math.min(waitMs, intervalMs)), MAX_YIELDS);
  }

  /** The model wrapper holds deltas, and gives them up when `release` is called. */
  hold(release: () => void): void {
    if (this.#isPassing) {
      release();
      return;
    }
    this.#held.add(release);
    this.flushOnTick();
  }

  /** `turn.fetch` holds events, which become such deltas once the provider has parsed them. */
  holdEvents(release: () => void): void {
    this.#heldEvents.add(release);
    this.flushOnTick();
  }

  /** Flushes everything that the model has sent so far. */
  drain(): Promise<void> {
    const releases = [...this.#held, ...this.#heldEvents];
    this.#isPassing ||= this.#heldEvents.size > 0;
    this.#held.clear();
    this.#heldEvents.clear();
    for (const release of releases) release();
    return this.flushSoon();
  }

  stop(): void {
    this.#stopped = true;
    this.#cancelTick();
  }

  /**
   * A thread that is behind reads one delta of each run per pass of its event loop. Flushing on time would
   * then mean a commit for every other delta, and falling further behind. The clock cannot show this, because
   * on Cloudflare a late timer reads the time for which it was set. So a tick is postponed until a pass has
   * brought nothing.
   */
  #tickAfter(waitMs: number, yields: number): void {
    this.#tick = this.#clock.setTimer(waitMs, () => {
      const mayBeBehind = this.#hasArrived;
      this.#hasArrived = false;
      if (yields > 0 && mayBeBehind) this.#tickAfter(0, yields - 1);
      else void this.drain();
    });
  }

  #cancelTick(): void {
    this.#tick?.();
    this.#tick = undefined;
  }
}
