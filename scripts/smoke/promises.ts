import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Caller, type Json } from "../../test/support/caller.ts";
import { eventually } from "../../test/support/wait.ts";
import { type Check, Skipped } from "./checks.ts";
import { type Conversation, repliesIn, textIn, turnIn } from "./conversation.ts";
import type { Latencies } from "./latencies.ts";

export interface Deployment {
  caller: Caller;
  latencies: Latencies;
  /** A new session, which is deleted at the end. */
  open(): Promise<Conversation>;
  /** Kills the runtime, and resolves when it has logged the crash. Only a local one allows it. */
  crash?(sessionId: string): Promise<void>;
}

const SHORT = "Say hello in one word. Use no tool.";
const LONG = "Tell a long story, of about 300 words. Use no tool.";
const SAMPLES = 7;

/** Starts a long reply, and returns once some of it has been seen. */
async function midReply(chat: Conversation): Promise<{ turnId: string; seen: string }> {
  const turnId = await chat.send(LONG);
  const seen = await chat.speaks(turnId, 20);
  if (turnIn(chat.watcher.view, turnId)?.outcome) {
    await chat.completes(turnId);
    throw new Skipped("the reply ended too soon to be caught midway");
  }
  return { turnId, seen };
}

export const PROMISES: Record<string, Check<Deployment>> = {
  async "A request with no token, or a false one, is refused"({ caller, open }) {
    if (!caller.token)
      throw new Skipped("no token was given, so the Worker is open to this caller");
    const { path } = await open();
    for (const token of [null, "not-a-token"]) {
      const { status } = await new Caller(caller.apiUrl, token).get(path);
      assert.ok(status === 401, `With ${token ? "a false" : "no"} token the answer was ${status}.`);
    }
  },

  async "Two sockets and a reload show the same reply"({ caller, latencies, open }) {
    const chat = await open();
    const other = await latencies.time("Connect to a session", () => caller.watch(chat.id));
    await latencies.time("Send to the end of a short reply", async () => {
      const turnId = await latencies.time("Send to first token", async () => {
        const { result, error } = await chat.watcher.command({ type: "send", text: SHORT });
        assert.ok(result, error?.message);
        await chat.speaks(result.turnId);
        return result.turnId;
      });
      await chat.completes(turnId);
    });
    await chat.agrees();
    await chat.agrees(other);
  },

  async "A repeated send is stored once"({ latencies, open }) {
    const chat = await open();
    for (let left = SAMPLES; left > 0; left--) {
      await latencies.time("Socket round trip, with no write", () =>
        chat.watcher.command({ type: "sync" }),
      );
      const note = { id: randomUUID(), text: "A note.", reply: false };
      const { result } = await latencies.time("Socket round trip, with a write", () =>
        chat.watcher.command({ type: "send", ...note }),
      );
      assert.deepEqual(await chat.call("POST", "/messages", note), result);
      await latencies.time("Read a view over a new connection", () => chat.reload());
    }
    assert.equal((await chat.reload()).messages.length, SAMPLES);
  },

  async "A socket that drops in mid-reply gets just what it missed"({ open }) {
    const chat = await open();
    const { turnId } = await midReply(chat);
    const { seq } = chat.watcher.view;
    await chat.reconnect(() => eventually(async () => (await chat.reload()).seq > seq));
    assert.ok(!chat.watcher.frames.some(({ type }) => type === "view"), "It was sent a new view.");
    await chat.call("POST", "/stop", { turnId });
    await chat.agrees();
  },

  async "A stop keeps what was seen, and the next turn works"({ latencies, open }) {
    const chat = await open();
    const { turnId, seen } = await midReply(chat);
    const { result } = await latencies.time("Stop", () =>
      chat.watcher.command({ type: "stop", turnId }),
    );
    if (result?.stopped === false) throw new Skipped("the reply ended before the stop came");
    const view = await chat.reload();
    assert.equal(turnIn(view, turnId)?.outcome, "stopped");
    assert.equal(repliesIn(view, turnId)[0]?.status, "interrupted");
    assert.ok(textIn(view, turnId).startsWith(seen), "Text that was seen is not stored.");
    await chat.ask(SHORT);
  },

  async "A revert lists the input that it discards, and can be undone"({ latencies, open }) {
    const chat = await open();
    const snapshot = async (name: string) => (await chat.call("POST", "/snapshots", { name })).id;
    const remembered = async () => (await chat.reload()).messages.map((one) => one.remembered);
    const before = await snapshot("Before");
    const { messageId } = await chat.call("POST", "/messages", { text: "A note.", reply: false });
    const after = await snapshot("After");
    const { result } = await latencies.time("Revert", () =>
      chat.watcher.command({ type: "revert", snapshotId: before }),
    );
    assert.deepEqual(
      result?.discardedInputs.map(({ id }: Json) => id),
      [messageId],
    );
    assert.deepEqual(await remembered(), [false]);
    await chat.call("POST", "/revert", { snapshotId: after });
    assert.deepEqual(await remembered(), [true]);
    await chat.agrees();
  },

  async "A crash is noticed with nobody connected, and loses nothing seen"({ crash, open }) {
    if (!crash) throw new Skipped("a crash cannot be caused from outside");
    const chat = await open();
    const { turnId, seen } = await midReply(chat);
    await chat.reconnect(() => crash(chat.id));
    assert.equal(chat.watcher.view.status, "crashed");
    assert.ok(textIn(await chat.reload(), turnId).startsWith(seen), "Text that was seen is lost.");
    await chat.call("POST", "/keep");
    await chat.ask(SHORT);
  },

  async "A ticket opens one socket"({ caller, open }) {
    const chat = await open();
    const { ticket } = await chat.call("POST", "/ticket");
    const connect = () => new Caller(caller.apiUrl, ticket).watch(chat.id, { browser: true });
    await (await connect()).close();
    await assert.rejects(connect, "The ticket opened a second socket.");
  },

  async "A share only reads, and ends when it is withdrawn"({ caller, open }) {
    const chat = await open();
    const share = await chat.call("POST", "/shares", { ttlSeconds: 300 });
    const guest = new Caller(caller.apiUrl, share.token);
    assert.equal((await guest.get(chat.path)).status, 200);
    assert.equal((await guest.post(`${chat.path}/messages`, { text: SHORT })).status, 403);
    await chat.call("DELETE", `/shares/${share.id}`);
    assert.ok([401, 404].includes((await guest.get(chat.path)).status), "It still reads.");
  },

  async "A session joins its owner's list, and leaves it when deleted"({ caller, open }) {
    if ((await caller.get("/sessions")).status === 404)
      throw new Skipped("this Worker keeps no list");
    const chat = await open();
    const isListed = async () =>
      (await caller.get("/sessions")).body.sessions.some(({ id }: Json) => id === chat.id);
    await chat.call("POST", "/messages", { text: "A note.", reply: false });
    await eventually(isListed);
    await chat.delete();
    await eventually(async () => !(await isListed()));
  },

  async "A deleted session is gone"({ caller, open }) {
    const chat = await open();
    await chat.delete();
    assert.equal((await caller.get(chat.path)).status, 404);
  },
};
