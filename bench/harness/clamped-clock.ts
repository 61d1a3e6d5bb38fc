// Runs first in every Worker of the benchmark. On Cloudflare, code in a timer reads the time for
// which the timer was set, however late it runs, and the timers that it sets count from that time.
// Local workerd gives the real time, which would let a Worker see a backlog that it cannot see there.

const realNow = Date.now;
const realSetTimeout = setTimeout;

/** No hook runs when a task's microtasks are over, so the clamp is lifted after this many. */
const MICROTASKS = 8;

let clampedTo: number | undefined;

async function clamp(time: number): Promise<void> {
  clampedTo = time;
  for (let left = MICROTASKS; left > 0; left--) await undefined;
  clampedTo = undefined;
}

Date.now = () => clampedTo ?? realNow();

Object.assign(globalThis, {
  setTimeout(task: (...args: unknown[]) => void, ms = 0, ...args: unknown[]) {
    const dueAt = Date.now() + ms;
    const run = (): void => {
      void clamp(dueAt);
      task(...args);
    };
    return realSetTimeout(run, Math.max(0, dueAt - realNow()));
  },
});
