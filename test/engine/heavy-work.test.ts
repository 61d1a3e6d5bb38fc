import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { HeavyWork } from "../../src/engine/heavy-work.ts";
import { ManualClock } from "../../src/testing/manual-clock.ts";

const MB = 1024 * 1024;

function pool(largestBytes = 10 * MB) {
  const clock = new ManualClock(0);
  const work = new HeavyWork(10 * MB, largestBytes);
  const admitted: string[] = [];
  const claim = (name: string, megabytes: number, options = {}, own = clock) =>
    work.reserve(own, megabytes * MB, { waitMs: 60_000, ...options }).then(
      (release) => admitted.push(name) && release,
      (error) => error.code,
    );
  async function pass(ms: number) {
    const end = clock.elapsed + ms;
    do await setImmediate();
    while (clock.tick(end - clock.elapsed));
  }
  return { clock, admitted, claim, pass };
}

test("F4: heavy work waits its turn in order, and light work does not wait", async () => {
  const { admitted, claim, pass } = pool();
  const release = await claim("first", 6);
  const huge = claim("huge", 30);
  void claim("small", 2);
  void claim("light", 0.5);
  await pass(30_000);
  expect(admitted).toEqual(["first", "light"]);
  release();
  await pass(100);
  expect(admitted.slice(2)).toEqual(["huge"]);
  (await huge)();
  await pass(100);
  expect(admitted.slice(3)).toEqual(["small"]);
});

test("F4: small work passes large work that waits, and does not hold it up", async () => {
  const { admitted, claim, pass } = pool(7 * MB);
  const release = await claim("first", 5);
  void claim("second", 7);
  void claim("small", 2);
  void claim("another", 2);
  await pass(1_000);
  expect(admitted).toEqual(["first", "small"]);
  release();
  await pass(100);
  expect(admitted.slice(2)).toEqual(["second"]);
});

test("F4: work that waits too long is refused as busy, and holds nothing", async () => {
  const { admitted, claim, pass } = pool();
  await claim("first", 6);
  const late = claim("late", 6, { waitMs: 1_000 });
  void claim("small", 2);
  await pass(1_200);
  expect(await late).toBe("busy");
  expect(admitted).toEqual(["first", "small"]);
});

test("F4: neither an aborted run nor a dead session keeps its part", async () => {
  const { clock, admitted, claim, pass } = pool();
  const run = new AbortController();
  await claim("aborted", 9, { signal: run.signal });
  run.abort();
  await claim("dead", 9, {}, { now: () => clock.now(), setTimer: () => () => {} });
  void claim("next", 9);
  await pass(11_000);
  expect(admitted).toEqual(["aborted", "dead", "next"]);
});

test("F4: an isolate that was too busy to run its timers takes nobody for dead", async () => {
  const { clock, admitted, claim, pass } = pool();
  let lateMs = 0;
  const late = { now: () => clock.now() + lateMs, setTimer: clock.setTimer.bind(clock) };
  for (const name of ["first", "second", "third"]) void claim(name, 9, {}, late);
  await pass(1_900);
  lateMs = 20_000;
  await pass(20_000);
  expect(admitted).toEqual(["first"]);
});
