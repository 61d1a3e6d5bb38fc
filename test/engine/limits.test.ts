import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { commandBytes, DEFAULT_LIMITS, FIXED_LIMITS } from "../../src/core/protocol/limits.ts";
import { held, refusal, sharedStage } from "./stage.ts";

/** Text whose parts take exactly this many bytes as JSON. */
const textOfBytes = (bytes) => "x".repeat(bytes - '[{"type":"text","text":""}]'.length);
const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));

/** Gives a send on one transport, and returns "ok" or the refusal's code. */
const TRANSPORTS = {
  HTTP: async (chat, body) => (await chat.post("/messages", body)).body.error?.code ?? "ok",
  socket: async (chat, body) =>
    (await chat.watcher.command({ type: "send", ...body })).error?.code ?? "ok",
};

test("A3: the docs' table names every limit that can be changed", () => {
  const table = readFileSync("docs/reference/limits.md", "utf8");
  expect(Object.keys(DEFAULT_LIMITS).filter((name) => !table.includes(`\`${name}\``))).toEqual([]);
});

describe("the default limits", () => {
  const stage = sharedStage();
  const { inputBytes, metadataBytes, jsonDepth, queuedInputs, replyBytes, stateBytes } =
    DEFAULT_LIMITS;
  const part = { type: "text", text: "x" };

  describe.each(Object.entries(TRANSPORTS))("over %s", (_, send) => {
    test.each([
      ["an input's bytes", "too_large", inputBytes, (n) => ({ text: textOfBytes(n) })],
      [
        "metadata's bytes",
        "too_large",
        metadataBytes,
        (n) => ({ text: "x", metadata: "x".repeat(n - 2) }),
      ],
      ["JSON depth", "too_large", jsonDepth, (n) => ({ text: "x", metadata: nested(n - 1) })],
      [
        "an input's parts",
        "invalid",
        FIXED_LIMITS.inputParts,
        (n) => ({ parts: Array(n).fill(part) }),
      ],
    ])("A3: %s, at the limit and past it", async (_name, code, limit, bodyOf) => {
      const chat = await stage.chat();
      expect(await send(chat, { ...bodyOf(limit + 1), whenBusy: "reject" })).toBe(code);
      expect((await chat.get()).seq).toBe(1);
      expect(await send(chat, { ...bodyOf(limit), reply: false })).toBe("ok");
    });

    test("A3: a full queue refuses, and takes more once there is room", async () => {
      const chat = await stage.chat();
      stage.model.on("Go", held("Busy"));
      await chat.send("Go");
      for (let n = 0; n < queuedInputs; n++) expect(await send(chat, { text: "x" })).toBe("ok");
      expect(await send(chat, { text: "x" })).toBe("busy");
      await chat.do("/stop", { turnId: (await chat.get()).queue[0].turnId });
      expect(await send(chat, { text: "x" })).toBe("ok");
      await chat.owner.delete(chat.path);
    });
  });

  test("A3: an oversized body or frame, and bottomless nesting, are refused on both transports", async () => {
    const chat = await stage.chat();
    const huge = `{"type":"send","id":"big","text":"${"x".repeat(commandBytes(DEFAULT_LIMITS))}"}`;
    const deep = `{"type":"send","id":"deep","text":"x","metadata":${"[".repeat(1e6)}${"]".repeat(1e6)}}`;
    for (const text of [huge, deep]) {
      expect(refusal(await chat.post("/messages", text))).toBe("413 too_large");
      chat.watcher.frames.length = 0;
      chat.watcher.socket.send(text);
      await chat.watcher.frame(({ error }) => error?.code === "too_large");
    }
    await chat.say("Still here");
  });

  test("A3: a client that is still sending gets the refusal, not a broken pipe", async () => {
    const chat = await stage.chat();
    const body = "x".repeat(commandBytes(DEFAULT_LIMITS) + 1);
    for (let n = 0; n < 10; n++)
      expect(refusal(await chat.post("/messages", body))).toBe("413 too_large");
  });

  test("A3: an id of 128 characters is taken, and a longer or odd one is not", async () => {
    const chat = await stage.chat("i".repeat(FIXED_LIMITS.idChars));
    await chat.send("x", { id: chat.id, reply: false });
    for (const id of [`${chat.id}i`, "a b", "é"]) {
      expect(refusal(await chat.owner.put(`/sessions/${id}`))).toBe("400 invalid");
      for (const send of Object.values(TRANSPORTS))
        expect(await send(chat, { id, text: "x" })).toBe("invalid");
    }
  });

  test.each([
    ["completed", replyBytes - 1_000],
    ["failed", replyBytes],
  ])("A3: a reply is %s at %d bytes of text", async (outcome, times) => {
    const chat = await stage.chat();
    await chat.watcher.turnEnded((await chat.script(["Start", { times }])).turnId);
    expect(chat.view.turns[0].outcome).toBe(outcome);
    expect(chat.view.turns[0].error?.code).toBe(outcome === "failed" ? "too_large" : undefined);
    expect(chat.texts[1].length).toBe(outcome === "failed" ? 5 : times + 5);
    await chat.say("Next");
    expect(chat.view.turns[1].outcome).toBe("completed");
  });

  test("A3: a view with the largest input running and a full queue can be read", async () => {
    const chat = await stage.chat();
    const text = `’${textOfBytes(inputBytes - 3)}`;
    stage.model.script = () => held("Busy");
    for (let n = 0; n < 3; n++) await chat.send(text);
    const view = await chat.get();
    const queued = await Promise.all(view.queue.map(({ id }) => chat.get(`/queue/${id}`)));
    const inputs = [view.messages[0], ...queued];
    expect(inputs.map(({ parts }) => parts[0].text === text)).toEqual([true, true, true]);
    await chat.owner.delete(chat.path);
  });

  test("A3: the state, at the limit and past it", async () => {
    const chat = await stage.chat();
    const times = stateBytes - '{"notes":[""]}'.length;
    stage.model.on(
      "Note",
      ...[times + 1, times].map((n) => [{ call: "note", input: { text: "x", times: n } }]),
      "Over.",
    );
    await chat.say("Note");
    expect(chat.calls.map(({ state }) => state)).toEqual(["output-error", "output-available"]);
    expect(chat.view.state.notes).toHaveLength(1);
  });

  test("A3: claims that would not fit a socket's attachment are refused", async () => {
    const as = (chars) => stage.server.as({ sub: "ann", note: "x".repeat(chars) });
    const chat = await stage.chat();
    expect((await as(FIXED_LIMITS.userBytes - 100).watch(chat.id)).view.id).toBe(chat.id);
    expect(refusal(await as(FIXED_LIMITS.userBytes).get(chat.path))).toBe("413 too_large");
  });
});

describe("lowered limits", () => {
  const counts = { namedSnapshots: 2, members: 2, shares: 2, sockets: 2, pendingCommands: 2 };
  const sizes = { replyParts: 8, queueBytes: 100, stallMs: 3_000, socketBacklogBytes: 5_000_000 };
  const stage = sharedStage({ limits: { ...counts, ...sizes } }, { HOOKS: "on" });

  test.each([
    ["named snapshots", (chat, n) => chat.post("/snapshots", { name: `${n}` })],
    ["members", (chat, n) => chat.owner.put(`${chat.path}/members/${n}`, { role: "viewer" })],
    ["shares", (chat) => chat.post("/shares")],
  ])("A3: %s, at the limit and past it", async (_, add) => {
    const chat = await stage.chat();
    const statuses = [];
    for (const n of [1, 2, 3]) statuses.push((await add(chat, n)).status);
    expect(statuses).toEqual([200, 200, 413]);
  });

  test("A3: sockets, at the limit and past it", async () => {
    const chat = await stage.chat();
    await chat.owner.watch(chat.id);
    await expect(chat.owner.watch(chat.id)).rejects.toMatchObject({
      body: { error: { code: "busy" } },
    });
  });

  test("A3: commands that pile up are refused at once", async () => {
    const chat = await stage.chat();
    stage.world.hold("admit");
    const [first, second, third] = [1, 2, 3].map(() =>
      chat.watcher.command({ type: "send", text: "x" }),
    );
    expect((await third).error.code).toBe("rate_limited");
    stage.world.handlers.clear();
    (await stage.world.call("admit", 1)).answer();
    expect([(await first).type, (await second).type]).toEqual(["ack", "ack"]);
  });

  test.each(Object.entries(TRANSPORTS))("A3: the queue's bytes over %s", async (_, send) => {
    const chat = await stage.chat();
    stage.model.on("Act", { blocks: [{ call: "charge", input: {} }] });
    stage.world.hold("charge");
    await chat.send("Act");
    expect(await send(chat, { text: textOfBytes(101) })).toBe("busy");
    expect(await send(chat, { text: textOfBytes(100) })).toBe("ok");
  });

  test.each([
    [8, "completed"],
    [9, "failed"],
  ])("A3: a reply of %d parts is %s", async (parts, outcome) => {
    const chat = await stage.chat();
    await chat.watcher.turnEnded(
      (await chat.script(Array(parts).fill({ type: "data-n", data: 1 }))).turnId,
    );
    expect(chat.view.turns[0].outcome).toBe(outcome);
  });

  test("T6, C2: a silent model stalls, and a tool that is silent for longer does not", async () => {
    const [working, silent] = [await stage.chat(), await stage.chat()];
    stage.world.hold("charge");
    stage.model.on("Act", [{ call: "charge", input: {} }]);
    await working.send("Act");
    const call = await stage.world.call("charge");
    stage.model.on("Go", held("Half"));
    await silent.say("Go");
    expect(silent.view.turns[0]).toMatchObject({ outcome: "failed", error: { code: "stalled" } });
    call.answer();
    await working.is("idle");
    expect(working.view.turns[0].outcome).toBe("completed");
  });

  test("A3: a reader that falls behind is dropped, and resumes with nothing lost", async () => {
    const chat = await stage.chat();
    const slow = await chat.owner.watch(chat.id);
    const incompressible = randomBytes(3_000_000).toString("base64");
    slow.socket.pause();
    for (let n = 0; n < 8; n++) await chat.send(incompressible, { reply: false });
    slow.socket.resume();
    await slow.dismissed();
    expect(slow.view.seq).toBeLessThan(chat.view.seq);
    expect((await chat.owner.watch(chat.id, { from: slow.view })).view.seq).toBe(chat.view.seq);
  });
});
