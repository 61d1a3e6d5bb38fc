import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { textOf } from "../../support/watcher.ts";
import { startProcess } from "./process.ts";
import { startWorld } from "./world.ts";

const NODE = "test/runners/remote/node-runner.ts";
const LONG = Array.from({ length: 5_000 }, (_, index) => `w${index}`).join(" ");

let world: Awaited<ReturnType<typeof startWorld>>;
const processes = [];
beforeAll(async () => {
  world = await startWorld({ LEASE_MS: "5000", SNAPSHOT_EVERY: "0" });
});
afterAll(async () => {
  await Promise.all(processes.map((runner) => runner.kill()));
  await world.stop();
});

async function start(file: string, env = {}) {
  const runner = await startProcess(file, env);
  processes.push(runner);
  return { runner, session: await world.open(runner.url) };
}

const crashed = ({ status }) => status === "crashed";
const midReply = ({ messages }) => textOf(messages[1]).includes("w2");

describe.concurrent.each([
  ["Node", NODE, /Aborted/],
  ["Python", "examples/python-runner/runner.py", /fenced|out of reach/],
])("a %s runner", (name, file, gaveUp) => {
  test("answers a turn, and refuses a dispatch that is not signed", async () => {
    const { runner, session } = await start(file);
    const view = await session.watcher.turnEnded(await session.send("one twö"));
    expect(view.messages[1]).toMatchObject({ status: "complete" });
    expect(textOf(view.messages[1])).toBe(`${name} heard: one twö`);
    const [{ body, headers }] = session.dispatches();
    const post = (init) => fetch(runner.url, { method: "POST", ...init });
    expect((await post({ body })).status).toBe(401);
    expect((await post({ body: `${body} `, headers })).status).toBe(401);
  });

  test("C2, C3: killed in mid-reply, its partial is kept and recovery is needed", async () => {
    const { runner, session } = await start(file);
    await session.send(LONG);
    const seen = textOf((await session.watcher.until(midReply)).messages[1]);
    await runner.kill();
    const view = await session.settled(crashed);
    expect(view).toMatchObject({ recovery: { needed: true }, turns: [{ outcome: "crashed" }] });
    expect(view.messages[1].status).toBe("interrupted");
    expect(textOf(view.messages[1]).startsWith(seen)).toBe(true);
  });

  test("T5: paused past its lease and resumed, it is fenced, and serves the next turn", async () => {
    const { runner, session } = await start(file);
    await session.send(LONG);
    await session.watcher.until(midReply);
    runner.signal("SIGSTOP");
    const view = await session.settled(crashed);
    runner.signal("SIGCONT");
    await runner.printed(gaveUp);
    expect(await session.view()).toEqual(view);
    const turnId = await session.send("again", { whenCrashed: "keep" });
    const { messages } = await session.watcher.turnEnded(turnId);
    expect(textOf(messages.at(-1))).toBe(`${name} heard: again`);
  });
});

test.concurrent("C2: open pages learn that a resident runner was killed while idle", async () => {
  const { runner, session } = await start(NODE, { RESIDENT_MS: "Infinity" });
  await session.watcher.turnEnded(await session.send("one", { id: "one" }));
  await runner.kill();
  expect((await session.settled(crashed)).turns).toMatchObject([{ outcome: "completed" }]);
  const { body: receipt } = await world.ann.post(`${session.path}/revert`);
  expect(receipt.discardedInputs).toMatchObject([{ id: "one" }]);
});
