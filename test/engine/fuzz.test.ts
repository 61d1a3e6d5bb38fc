import * as fc from "fast-check";
import { expect, test } from "vitest";
import { COMMAND_ROUTES } from "../../src/core/commands/routes.ts";
import { COMMANDS } from "../../src/core/commands/table.ts";
import { HTTP_STATUS } from "../../src/core/protocol/errors.ts";
import { refusal, sharedStage } from "./stage.ts";

const stage = sharedStage();
const SEED = 20_261_225;
const REFUSALS = Object.keys(HTTP_STATUS).filter((code) => code !== "unavailable");

const oddText = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.constantFrom("", "__proto__", "\ud800", "\0", "constructor"),
);
const part = fc.record(
  {
    type: fc.constantFrom("text", "file", "data-x", "tool-x", "step-start"),
    text: oddText,
    url: oddText,
    mediaType: oddText,
    data: fc.jsonValue(),
  },
  { requiredKeys: ["type"] },
);

/** Bodies with the right keys and any values, so that they get past the first check. */
function commands(view) {
  const known = fc.constantFrom(
    view.baseSnapshotId,
    view.messages[0].id,
    view.messages[1].id,
    view.turns[0].id,
    "done",
    "viewer",
  );
  const value = fc.oneof(
    known,
    oddText,
    fc.boolean(),
    fc.integer(),
    fc.array(part, { maxLength: 2 }),
    fc.jsonValue(),
  );
  return fc
    .constantFrom(...Object.keys(COMMANDS).filter((type) => type !== "delete"))
    .chain((type) => {
      const fields = Object.keys(COMMANDS[type].body.shape).map((key) => [key, value]);
      return fc.tuple(
        fc.constant(type),
        fc.record(Object.fromEntries(fields), { requiredKeys: [] }),
      );
    });
}

async function expectUsable(chat) {
  await chat.post("/handback");
  await chat.say("Still there?", { whenBusy: "interrupt" });
  await chat.is("idle");
  expect(chat.view.turns.at(-1).outcome).toBe("completed");
  expect(stage.server.records.filter(({ event }) => event === "fault")).toEqual([]);
}

test("A3: no command on the socket is a fault or wedges the session", async () => {
  const chat = await stage.chat();
  await chat.say("Hi");
  const kinds = new Set();
  for (const [type, body] of await fc.sample(commands(chat.view), { seed: SEED, numRuns: 1_500 })) {
    const { error } = await chat.watcher.command({ type, ...body });
    kinds.add(error?.code ?? "accepted");
  }
  expect([...kinds].filter((kind) => !REFUSALS.includes(kind))).toEqual(["accepted"]);
  await expectUsable(chat);
});

test("A3: no body over HTTP is a fault or wedges the session", async () => {
  const chat = await stage.chat();
  await chat.say("Hi");
  for (const [type, body] of await fc.sample(commands(chat.view), {
    seed: SEED + 1,
    numRuns: 200,
  })) {
    const [method, path] = COMMAND_ROUTES[type];
    const answer = await chat.owner.call(
      method,
      chat.path + path.replace(/:\w+/, "%E0%A4%A"),
      body,
    );
    expect(
      answer.status === 200 || REFUSALS.includes(answer.body.error.code),
      JSON.stringify([type, body]),
    ).toBe(true);
  }
  await expectUsable(chat);
});

test("a malformed frame or body gets a coded error, and changes nothing", async () => {
  const chat = await stage.chat();
  const texts = [
    "{",
    "null",
    "[]",
    "1",
    '"send"',
    '{"type":"send"}',
    '{"type":"toString","id":"a"}',
    '{"id":7}',
  ];
  const frames = [
    ...texts,
    "",
    Buffer.from([0xff]),
    ...(await fc.sample(fc.json(), { seed: SEED, numRuns: 100 })),
  ];
  chat.watcher.frames.length = 0;
  for (const frame of frames) chat.watcher.socket.send(frame);
  await chat.watcher.frame(() => chat.watcher.frames.length === frames.length);
  expect(new Set(chat.watcher.frames.map(({ error }) => error.code))).toEqual(new Set(["invalid"]));
  for (const text of texts) expect(refusal(await chat.post("/messages", text))).toBe("400 invalid");
  const system = { parts: [{ type: "tool-x", toolCallId: "c", state: "output-available" }] };
  for (const body of [system, { text: "x", role: "system" }, { txet: "x" }, { parts: [] }]) {
    expect(refusal(await chat.post("/messages", body))).toBe("400 invalid");
  }
  expect(await chat.get()).toEqual(chat.first);
});

test("L2: any cursor gives the right view or a coded error", async () => {
  const chat = await stage.chat();
  await chat.say("Hi");
  const seq = fc.oneof(
    fc.string(),
    fc.bigInt({ min: -5n, max: 10n ** 30n }).map(String),
    fc.constantFrom("1e3", "NaN", "1.5"),
  );
  const cursors = fc
    .tuple(fc.oneof(fc.constant(chat.view.log), fc.string()), seq)
    .map((pair) => pair.join(":"));
  for (const cursor of await fc.sample(cursors, { seed: SEED, numRuns: 60 })) {
    const outcome = await chat.owner.watch(chat.id, { cursor }).catch((refused) => refused);
    if (outcome instanceof Error) expect(refusal(outcome)).toBe("400 invalid");
    else expect(outcome.frames.at(-1)).toEqual({ type: "ready", seq: chat.view.seq });
    await outcome.close?.();
  }
});
