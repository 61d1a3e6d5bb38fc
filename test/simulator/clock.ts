import { ManualClock } from "../../src/testing/manual-clock.ts";

const START = 1_800_000_000_000;

/** Timers follow `elapsed`, which only grows. The wall clock can stop or go back. */
export class Clock extends ManualClock {
  #latest = START;
  #behindMs = 0;
  #frozen = { at: 0, until: 0 };

  constructor() {
    super(START);
  }

  override now = (): number => {
    const { at, until } = this.#frozen;
    return this.elapsed < until ? at : START + this.elapsed - this.#behindMs;
  };

  /** The highest time that the wall clock has shown. */
  get latest(): number {
    return Math.max(this.#latest, this.now());
  }

  freeze(ms: number): void {
    this.#frozen = { at: this.now(), until: this.elapsed + ms };
  }

  goBack(ms: number): void {
    this.#latest = this.latest;
    this.#behindMs += ms;
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.setTimer(ms, resolve));
  }

  /** The engine is given this clock. The client and its socket library use the process's own. */
  install(): void {
    Object.assign(globalThis, {
      setTimeout: (task: () => void, ms = 0) => this.setTimer(ms, task),
      clearTimeout: (cancel?: () => void) => cancel?.(),
    });
    Date.now = this.now;
  }
}

/** Node runs a tick that a microtask asked for once no microtask is left. */
export function microtasks(): Promise<void> {
  return new Promise((resolve) => process.nextTick(resolve));
}
