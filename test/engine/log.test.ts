import { expect, test } from "vitest";
import { withOlder } from "../../src/core/fold/reduce.ts";
import { FIXED_LIMITS } from "../../src/core/protocol/limits.ts";
import { textOf } from "../support/watcher.ts";
import { held, refusal, sharedStage } from "./stage.ts";

const stage = sharedStage();
const types = (watcher) => watcher.frames.map(({ type }) => type);

test("L1, L2: every cursor gives exactly the commits after it, across a revert", async () => {
  const chat = await stage.chat();
  await chat.say("One");
  await chat.do("/revert", { snapshotId: chat.first.baseSnapshotId });
  stage.model.on("Two", held("Half"));
  await chat.send("Two");
  await chat.shows("Half");
  const commits = chat.watcher.frames.filter(({ type }) => type === "commit");
  expect(commits.map(({ seq }) => seq)).toEqual(commits.map((_, index) => index + 2));
  for (let seq = 1; seq <= chat.view.seq; seq++) {
    const late = await chat.owner.watch(chat.id, { cursor: `${chat.view.log}:${seq}` });
    expect(late.frames).toEqual([...commits.slice(seq - 1), { type: "ready", seq: chat.view.seq }]);
    await late.close();
  }
});

test("L2: no cursor, one ahead and one from another log each get one view, draft included", async () => {
  const chat = await stage.chat();
  stage.model.on("Go", held("Half"));
  await chat.send("Go");
  await chat.shows("Half");
  for (const cursor of [undefined, "", `${chat.view.log}:${chat.view.seq + 9}`, "other:1"]) {
    const late = await chat.owner.watch(chat.id, { cursor });
    expect(types(late)).toEqual(["view", "ready"]);
    expect(late.view.messages).toMatchObject([{}, { status: "draft" }]);
    expect(late.view.messages.map(textOf)).toEqual(["Go", "Half"]);
  }
  await expect(chat.owner.watch(chat.id, { cursor: "nonsense" })).rejects.toMatchObject({
    status: 400,
  });
});

test("L6: a draft longer than the replay log survives a crash, and an old cursor gets a view", async () => {
  const chat = await stage.chat();
  const drip = FIXED_LIMITS.logCommits * 3;
  stage.world.hold("end");
  await chat.script(["Early", { drip }, "Late", { wait: "end" }]);
  await chat.shows("EarlyLate");
  expect(chat.view.seq).toBeGreaterThan(FIXED_LIMITS.logCommits);
  await chat.crash();
  const late = await chat.owner.watch(chat.id, { from: chat.first });
  expect(types(late)).toEqual(["view", "ready"]);
  expect(late.view.messages[1]).toMatchObject({
    status: "interrupted",
    parts: [{ text: "Early" }, { data: drip - 1 }, { text: "Late" }],
  });
  expect(await chat.object("sql", "SELECT count(*) AS n FROM log")).toEqual([
    { n: FIXED_LIMITS.logCommits },
  ]);
});

test("L6: older pages join up into the whole transcript", async () => {
  const chat = await stage.chat();
  for (let n = 0; n < 30; n++) await chat.watcher.turnEnded((await chat.script([`${n}`])).turnId);
  let view = await chat.get();
  expect(view).toMatchObject({ hasMore: true, messages: { length: 50 }, turns: { length: 25 } });
  while (view.hasMore)
    view = withOlder(view, await chat.get(`/messages?limit=3&before=${view.messages[0].id}`));
  expect(view).toEqual(chat.view);
  expect(refusal(await chat.owner.get(`${chat.path}/messages?before=nope`))).toBe("404 not_found");
  expect(refusal(await chat.owner.get(`${chat.path}/messages?limit=0`))).toBe("400 invalid");
});

test("L6: a large value is split under the row limit and comes back exact; pages are bounded in bytes", async () => {
  const chat = await stage.chat();
  const text = `\ud800${"😀€".repeat(700_000)}`;
  await chat.send(text, { reply: false });
  await chat.send(`x${text}`, { reply: false });
  await chat.crash();
  const view = await chat.get();
  expect(view).toMatchObject({ hasMore: true, messages: { length: 1 } });
  expect(textOf(view.messages[0]) === `x${text}`).toBe(true);
  expect(
    textOf((await chat.get(`/messages?before=${view.messages[0].id}`)).messages[0]) === text,
  ).toBe(true);
  const [{ bytes }] = await chat.object(
    "sql",
    "SELECT max(length(CAST(text AS BLOB))) AS bytes FROM pieces",
  );
  expect(bytes).toBeLessThan(2_000_000);
});

test("L7: storage from a newer release answers unavailable and is left as it is", async () => {
  const chat = await stage.chat();
  await chat.say("Hi");
  await chat.object("sql", "UPDATE meta SET body = body + 1 WHERE key = 'format'");
  await chat.object("crash");
  expect(refusal(await chat.owner.get(chat.path))).toBe("503 unavailable");
  expect(refusal(await chat.owner.put(chat.path))).toBe("503 unavailable");
  await chat.object("sql", "UPDATE meta SET body = body - 1 WHERE key = 'format'");
  expect(await chat.get()).toEqual(chat.view);
});
