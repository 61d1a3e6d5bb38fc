import assert from "node:assert/strict";
import { eventually } from "../../test/support/wait.ts";
import { textOf } from "../../test/support/watcher.ts";
import type { Check } from "../smoke/checks.ts";
import {
  type Conversation,
  MODEL_WAIT_MS,
  repliesIn,
  textIn,
  turnIn,
} from "../smoke/conversation.ts";
import type { Trial } from "./trial.ts";

export const STORY = "Write a long story about a lighthouse keeper and her cat.";
export const QUESTION = "What is the capital of France?";
const NOTE = /interrupted/i;

/** The cut must come while the model is still writing, however fast that is. */
export const LONG_REPLIES = { MAX_OUTPUT_TOKENS: "200" };
export const SEEN_CHARS = 30;

/** Kills workerd in mid-reply, waits with no client for the crash to be noticed, and reconnects. */
async function crashed(trial: Trial, vars = {}) {
  const { server } = trial;
  const chat = await trial.open({ ...LONG_REPLIES, ...vars });
  const turnId = await chat.send(STORY);
  await chat.speaks(turnId, SEEN_CHARS);
  const cut = trial.lastCall;
  await server.kill();
  const seen = textIn(chat.watcher.view, turnId);
  await chat.reconnect(() =>
    eventually(() =>
      server.records.some((one) => one.event === "crash" && one.sessionId === chat.id),
    ),
  );
  const kept = textOf(repliesIn(chat.watcher.view, turnId)[0]);
  assert.ok(kept.startsWith(seen), "Text that was seen is lost.");
  assert.ok(cut.text.startsWith(kept), "The session holds text that the model did not send.");
  return { chat, turnId, kept };
}

/** The turn completes with just what the model sent, and the prompt told it of the cut. */
async function goesOn(trial: Trial, chat: Conversation, turnId: string, kept: string) {
  await chat.watcher.until((view) => turnIn(view, turnId)?.outcome === "completed", MODEL_WAIT_MS);
  const { prompt, text } = trial.lastCall;
  assert.equal(textOf(repliesIn(chat.watcher.view, turnId).at(-1)), text);
  assert.ok(prompt.includes(kept.trim()), "The prompt lacks the reply that was cut.");
  assert.match(prompt.slice(prompt.indexOf(kept.trim())), NOTE);
  await chat.agrees();
  return undefined;
}

export const INTERRUPTIONS: Record<string, Check<Trial>> = {
  async "A reply is stored as the server sent it"(trial) {
    const chat = await trial.open();
    const { text } = await chat.ask(QUESTION);
    assert.notEqual(text, "");
    assert.equal(text, trial.lastCall.text);
    await chat.agrees();
    return JSON.stringify(text.slice(0, 60));
  },

  async "A stop ends the model's call, and the next turn goes on from it"(trial) {
    const chat = await trial.open(LONG_REPLIES);
    const turnId = await chat.send(STORY);
    const seen = await chat.speaks(turnId, SEEN_CHARS);
    const cut = trial.lastCall;
    await chat.call("POST", "/stop", { turnId });
    const { turn, text } = await chat.ended(turnId);
    assert.equal(turn.outcome, "stopped");
    assert.ok(text.startsWith(seen) && cut.text.startsWith(text), "The stop kept the wrong text.");
    await eventually(() => cut.wasAborted);
    assert.equal(turn.usage?.estimated, true, "The usage of the cut step is not estimated.");
    return goesOn(trial, chat, await chat.send(QUESTION), text);
  },

  async "After a kill, continue finishes the turn"(trial) {
    const { chat, turnId, kept } = await crashed(trial);
    await chat.call("POST", "/continue");
    return goesOn(trial, chat, turnId, kept);
  },

  async "After a kill, keep lets the next turn go on"(trial) {
    const { chat, kept } = await crashed(trial);
    await chat.call("POST", "/keep");
    return goesOn(trial, chat, await chat.send(QUESTION), kept);
  },

  async "After a kill, a revert makes the model forget the turn"(trial) {
    const { chat, kept } = await crashed(trial);
    const { discardedInputs } = await chat.call("POST", "/revert", {});
    assert.deepEqual(discardedInputs.map(textOf), [STORY]);
    await chat.ask(QUESTION);
    for (const forgotten of [STORY, kept.trim()])
      assert.ok(!trial.lastCall.prompt.includes(forgotten), "The prompt holds what was reverted.");
    await chat.agrees();
  },

  async "After a kill, RECOVERY=continue finishes the turn unasked"(trial) {
    const { chat, turnId, kept } = await crashed(trial, { RECOVERY: "continue" });
    return goesOn(trial, chat, turnId, kept);
  },
};
