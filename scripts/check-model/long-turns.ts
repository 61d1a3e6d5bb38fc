import assert from "node:assert/strict";
import { textOf } from "../../test/support/watcher.ts";
import type { Check } from "../smoke/checks.ts";
import { type Conversation, repliesIn } from "../smoke/conversation.ts";
import { LONG_REPLIES, QUESTION, SEEN_CHARS, STORY } from "./interruptions.ts";
import { OVERLOADED_MODEL } from "./recorder.ts";
import type { Trial } from "./trial.ts";

/** Sends a steer while the model is writing. */
async function steered(trial: Trial, vars = {}) {
  const chat = await trial.open({ ...LONG_REPLIES, ...vars });
  const turnId = await chat.send(STORY);
  await chat.speaks(turnId, SEEN_CHARS);
  const story = trial.lastCall;
  const steer = await chat.call("POST", "/messages", { text: QUESTION, whenBusy: "steer" });
  return { chat, story, turnId, steerTurnId: steer.turnId as string };
}

/** The transcript and the second prompt each hold the steer once, after what was kept of the story. */
async function expectSteerAfter(trial: Trial, chat: Conversation, kept: string): Promise<string> {
  const { prompt, text } = trial.lastCall;
  assert.equal(trial.calls.length, 2, "The model was not asked exactly twice.");
  assert.deepEqual(chat.watcher.view.messages.map(textOf), [STORY, kept, QUESTION, text]);
  const [before, ...after] = prompt.split(QUESTION);
  assert.equal(after.length, 1, "The prompt must hold the steer once.");
  assert.ok(before?.includes(kept.trim()), "The prompt lacks the reply before the steer.");
  await chat.agrees();
  return JSON.stringify(text.slice(0, 60));
}

export const LONG_TURNS: Record<string, Check<Trial>> = {
  // A small model calls no tools, so it takes a dropped connection to give the turn a second step.
  async "A steer joins the running turn at its next model call"(trial) {
    const { chat, story, turnId } = await steered(trial, { RECOVERY: "continue" });
    story.drop();
    await chat.completes(turnId);
    const { turns, messages } = chat.watcher.view;
    assert.equal(turns.length, 1, "The steer started a turn of its own.");
    assert.equal(messages[2]?.steer, true, "The steer is not marked as one.");
    const kept = textOf(messages[1]);
    assert.ok(story.text.startsWith(kept), "The session holds text that the model did not send.");
    return expectSteerAfter(trial, chat, kept);
  },

  async "A steer during the last step cuts nothing, and starts the next turn"(trial) {
    const { chat, story, turnId, steerTurnId } = await steered(trial);
    await chat.completes(turnId);
    await chat.completes(steerTurnId);
    assert.equal(story.wasAborted, false, "The steer cut the step short.");
    return expectSteerAfter(trial, chat, story.text);
  },

  async "A fallback answers when the first model is overloaded"(trial) {
    const chat = await trial.open({
      MODEL: `openai-compatible/${OVERLOADED_MODEL}`,
      FALLBACK_MODEL: `openai-compatible/${trial.model}`,
    });
    const { turn, text } = await chat.ask(QUESTION);

    const asked = trial.calls.map(({ request, status }) => [request.model, status]);
    assert.deepEqual(asked, [
      [OVERLOADED_MODEL, 503],
      [trial.model, 200],
    ]);
    const { request, usage, text: sent } = trial.lastCall;
    assert.deepEqual(request.messages, trial.calls[0]?.request.messages);
    assert.notEqual(text, "");
    assert.deepEqual(repliesIn(chat.watcher.view, turn.id).map(textOf), [sent]);
    assert.equal(turn.model, trial.model);
    if (usage) assert.equal(turn.usage?.inputTokens, usage.prompt_tokens);
    await chat.agrees();
    return JSON.stringify(text.slice(0, 60));
  },
};
