import type { Clock } from "../system/clock.ts";

interface Timer {
  at: number;
  task: (() => void) | null;
}

/** A clock that moves only when it is told to. */
export class ManualClock implements Clock {
  /** How far it has been moved. */
  elapsed = 0;
  readonly #start: number;
  /** Latest first, so the next one is popped. Timers that are due together keep their order. */
  readonly #timers: Timer[] = [];

  constructor(start: number) {
    this.#start = start;
  }

  now(): number {
    return this.#start + this.elapsed;
  }

  setTimer(ms: number, task: () => void): () => void {
    const timer: Timer = { at: this.elapsed + Math.max(0, Math.ceil(ms)), task };
    const later = this.#timers.findLastIndex(({ at }) => at > timer.at);
    this.#timers.splice(later + 1, 0, timer);
    return () => {
      timer.task = null;
    };
  }

  /** How long until the next timer, or `Infinity`. */
  get nextInMs(): number {
    while (this.#timers.at(-1)?.task === null) this.#timers.pop();
    return (this.#timers.at(-1)?.at ?? Infinity) - this.elapsed;
  }

  /** Runs the next timer. False if none falls due within `ms`, and then that much time has passed. */
  tick(ms: number): boolean {
    const timer = this.nextInMs <= ms ? this.#timers.pop() : undefined;
    this.elapsed = timer ? Math.max(timer.at, this.elapsed) : this.elapsed + ms;
    timer?.task?.();
    return timer !== undefined;
  }
}
