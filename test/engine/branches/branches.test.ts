import { tool } from "ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { never, openAgent } from "../../support/agent.ts";
import type { Json } from "../../support/json.ts";

const tools = (turn: Json) => ({
  set: tool({
    inputSchema: z.object({ value: z.string() }),
    execute({ value }, options) {
      turn.call(options).update(() => ({ value }));
      return "set";
    },
  }),
  buy: tool({ inputSchema: z.object({ item: z.string() }), execute: () => "bought" }),
});

async function open(options: Json = {}) {
  const agent = await openAgent({ tools, kinds: { set: "pure" }, ...options });
  const textOf = ({ parts }: Json) => parts.map(({ text = "" }: Json) => text).join("");
  return {
    ...agent,
    remembered: async (as?: Json) =>
      (await agent.view(as)).messages.filter(({ remembered }: Json) => remembered).map(textOf),
    message: async (text: string) =>
      (await agent.view()).messages.find((message: Json) => textOf(message) === text),
    redo(command: Json, ...steps: Json[]) {
      agent.steps.push(...steps);
      return agent.give(command);
    },
  };
}

const set = (value: string): Json => [["set", { value }]];

describe("B1 versions", () => {
  test("edits of an input are versions of each other, and so are its regenerated replies", async () => {
    const { say, redo, message } = await open();
    const { messageId } = await say("one", "A");
    expect(await message("A")).not.toHaveProperty("versions");
    await redo({ type: "regenerate", messageId }, "B");
    await redo({ type: "regenerate", messageId }, "C");
    const two = await redo({ type: "edit", messageId, text: "two" }, "D");
    const three = await redo({ type: "edit", messageId: two.messageId, text: "three" }, "E");

    const replies = await Promise.all(["A", "B", "C"].map(message));
    for (const { versions } of replies) expect(versions).toEqual(replies.map(({ id }) => id));
    for (const text of ["one", "two", "three"]) {
      expect((await message(text)).versions).toEqual([messageId, two.messageId, three.messageId]);
    }
    expect(await message("D")).not.toHaveProperty("versions");
  });

  test("a regenerated turn that a crash split in two counts as one version", async () => {
    const { say, session, steps, redo, view } = await open();
    const { messageId } = await say("one", "A");
    steps.push(set("x"), never);
    await session.command({ type: "regenerate", messageId });
    await session.until(() => steps.length === 0);
    await session.crash();
    await redo({ type: "continue" }, "B");
    const [, a, cut, b] = (await view()).messages;
    expect([a.versions, b.versions]).toEqual([[a.id, cut.id], undefined]);
  });

  test("in a steered turn, the reply that a regeneration replaces is the one with versions", async () => {
    const { say, session, redo, view } = await open();
    const steered = async () => {
      await session.command({ type: "send", text: "steer", whenBusy: "steer" });
      return set("a");
    };
    const { messageId } = await say("one", steered, "A");
    await redo({ type: "regenerate", messageId: (await view()).messages.at(-1).id }, "B");
    await redo({ type: "regenerate", messageId }, "C");
    const replies = (await view()).messages.filter(({ role }: Json) => role === "assistant");
    const [first, a, b, c] = replies.map(({ id }: Json) => id);
    expect(replies.map(({ versions }: Json) => versions)).toEqual([
      [first, c],
      [a, b],
      [a, b],
      [first, c],
    ]);
  });

  test("a switch goes to the newest point of the branch, with its state", async () => {
    const { say, redo, give, remembered, view, given } = await open();
    const { messageId } = await say("one", set("a"), "A");
    await say("more", set("b"), "B");
    await give({ type: "send", text: "aside", reply: false });
    const edited = await redo({ type: "edit", messageId, text: "two" }, set("c"), "C");

    expect(await give({ type: "switch", messageId })).toMatchObject({ state: { value: "b" } });
    expect(await remembered()).toEqual(["one", "A", "more", "B", "aside"]);
    await say("on", "D");
    expect(given()).not.toContain('"two"');
    await give({ type: "switch", messageId: edited.messageId });
    expect([await remembered(), (await view()).state]).toEqual([["two", "C"], { value: "c" }]);
    await give({ type: "switch", messageId });
    expect((await remembered()).slice(-2)).toEqual(["on", "D"]);
  });

  test.each(["switch", "revert"])(
    "after a %s to the first version, a share sees only that one",
    async (type) => {
      const { say, redo, give, world } = await open();
      const { messageId } = await say("one", "A");
      const { receipt } = await redo({ type: "edit", messageId, text: "secret" }, "B");
      await give(
        type === "switch" ? { type, messageId } : { type, snapshotId: receipt.undoSnapshotId },
      );
      const { token: shareToken } = await give({ type: "share" });
      const shared = await world
        .objectOf("test")
        .enter((engine: Json) => engine.query({ shareToken }, { type: "view" }));
      expect(shared.messages).toHaveLength(2);
      expect(JSON.stringify(shared)).not.toContain("secret");
    },
  );

  test("a version that was switched to counts as replaced only while another stands in its place", async () => {
    const { say, redo, give, view, message } = await open();
    const { baseSnapshotId: start } = await view();
    const { messageId } = await say("one", "A");
    const edited = await redo({ type: "edit", messageId, text: "two" }, "B");
    const switched = await give({ type: "switch", messageId });
    await give({ type: "revert", snapshotId: switched.undoSnapshotId });
    expect((await message("one")).forgottenBy).toBe("edit");
    await give({ type: "switch", messageId });
    const reverted = await give({ type: "revert", snapshotId: start });
    expect([(await message("one")).forgottenBy, (await message("two")).forgottenBy]).toEqual([
      "revert",
      "edit",
    ]);
    expect([edited.receipt, switched, reverted].map(({ reason }) => reason)).toEqual([
      "edit",
      "switch",
      "revert",
    ]);
  });

  test("a switch is busy during a turn, a crash and a takeover", async () => {
    const { say, redo, give, session, steps, remembered } = await open();
    const { messageId } = await say("one", "A");
    await redo({ type: "edit", messageId, text: "two" }, "B");
    const isBusy = () =>
      expect(session.command({ type: "switch", messageId })).rejects.toMatchObject({
        code: "busy",
      });
    steps.push(never);
    await session.command({ type: "send", text: "slow" });
    await isBusy();
    await session.crash();
    await isBusy();
    await give({ type: "keep" });
    await give({ type: "takeover" });
    await isBusy();
    await give({ type: "handback" });
    await give({ type: "switch", messageId });
    expect(await remembered()).toEqual(["one", "A"]);
  });

  test("a switch is busy if it would forget an open approval", async () => {
    const { say, redo, give, view } = await open({
      call: { toolApproval: { buy: "user-approval" } },
    });
    const { messageId } = await say("one", "A");
    await redo({ type: "edit", messageId, text: "two" }, [["buy", { item: "pen" }]]);
    await give({ type: "takeover" });
    await give({ type: "handback" });
    await expect(give({ type: "switch", messageId })).rejects.toMatchObject({ code: "busy" });
    expect((await view()).approvals.filter(({ parked }: Json) => parked)).toHaveLength(1);
  });
});

describe("B2 undo", () => {
  test("a receipt names a snapshot that undoes it, and says whether it is undone", async () => {
    const { say, give, view, session, remembered } = await open();
    const { baseSnapshotId: start } = await view();
    await say("one", set("a"), "A");
    const dry = await give({ type: "revert", snapshotId: start, dryRun: true });
    const receipt = await give({ type: "revert", snapshotId: start });
    expect(dry).toEqual(receipt);
    expect((await view()).baseSnapshotId).toBe(start);
    const isUndone = async ({ id }: Json) =>
      (await session.query({ type: "receipt", receiptId: id })).undone;

    const undo = await give({ type: "revert", snapshotId: receipt.undoSnapshotId });
    expect([await remembered(), undo.state]).toEqual([["one", "A"], { value: "a" }]);
    expect(await isUndone(receipt)).toBe(true);
    await give({ type: "revert", snapshotId: undo.undoSnapshotId });
    expect([await isUndone(receipt), await isUndone(undo)]).toEqual([undefined, true]);
  });

  test("a writer may undo the revert after a crash, and no revert of the owner's", async () => {
    const { crashAfter, give, session, view } = await open();
    await give({ type: "set-member", userId: "bob", role: "writer" });
    const bob = session.as({ id: "bob" });
    await crashAfter("one", set("a"));
    const receipt = await give({ type: "revert" }, bob);
    await give({ type: "revert", snapshotId: receipt.undoSnapshotId }, bob);
    expect(await view()).toMatchObject({ status: "idle", state: { value: "a" } });

    const owners = await give({ type: "revert", snapshotId: receipt.snapshotId });
    const refused = give({ type: "revert", snapshotId: owners.undoSnapshotId }, bob);
    await expect(refused).rejects.toMatchObject({ code: "forbidden" });
  });

  test("keep takes a snapshot, so the next crash goes back only to there", async () => {
    const { crashAfter, give } = await open();
    await crashAfter("one", set("a"));
    await give({ type: "keep" });
    await crashAfter("two", set("b"));
    expect((await give({ type: "revert" })).state).toEqual({ value: "a" });
  });
});

describe("B3", () => {
  test("pruning takes a branch's newest point last", async () => {
    const { say, redo, give, session } = await open({ limits: { snapshotBytes: 4_500 } });
    const large = (letter: string) => set(letter.repeat(1_000));
    const { messageId } = await say("one", large("a"), "A");
    await redo({ type: "edit", messageId, text: "two" }, large("b"), "B");
    for (const letter of "cdefgh") await say("more", large(letter), letter);
    const { snapshots } = await session.query({ type: "snapshots" });
    expect(snapshots.filter(({ status }: Json) => status === "pruned").length).toBeGreaterThan(2);
    expect((await give({ type: "switch", messageId })).state.value).toBe("a".repeat(1_000));
  });

  test("a prompt names a forgotten effect once, however often people switch", async () => {
    const { say, redo, give, given } = await open();
    const { messageId } = await say("one", [["buy", { item: "teapot" }]], "A");
    const edited = await redo({ type: "edit", messageId, text: "two" }, "B");
    for (let round = 0; round < 4; round++) {
      for (const id of [messageId, edited.messageId]) {
        await give({ type: "switch", messageId: id });
        const sent = await say("next");
        await give({ type: "regenerate", messageId: sent.messageId });
        expect(given().match(/teapot/g)).toHaveLength(1);
      }
    }
  });
});
