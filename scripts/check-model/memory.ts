import assert from "node:assert/strict";
import { type Check, Skipped } from "../smoke/checks.ts";
import type { Conversation } from "../smoke/conversation.ts";
import type { Trial } from "./trial.ts";

const TOWNS = ["Bergen", "Porto", "Gdansk", "Tartu", "Ghent", "Split", "Cork", "Turku", "Graz"];
const SENTENCE_TOKENS = 16;

/** An input of about that many tokens, which no other number's input holds. */
function entry(number: number, tokens: number): string {
  const sentences = Array.from({ length: Math.ceil(tokens / SENTENCE_TOKENS) }, (_, index) => {
    const [from, to] = [number, number + index + 1].map((at) => TOWNS[at % TOWNS.length]);
    return `We took the morning train from ${from} and walked around ${to} until dark.`;
  });
  return `${headingOf(number)} ${sentences.join(" ")} Where did we start?`;
}

function headingOf(number: number): string {
  return `Travel diary, page ${number + 1}.`;
}

/** Sends entries that add up to twice the server's window. Each must be answered. */
async function outgrow(trial: Trial, chat: Conversation, turns: number): Promise<void> {
  for (let number = 0; number < turns; number++)
    await chat.ask(entry(number, (2 * trial.windowTokens) / turns));
  await chat.agrees();
}

/** M1. Each input from the one that the context names is in the prompt, or is listed as left out. */
async function expectHonestContext(chat: Conversation, turnId: string, prompt: string) {
  const { firstMessageId, leftOut } = await chat.call("GET", `/turns/${turnId}/context`);
  assert.ok(firstMessageId, "The context does not say where history was cut.");
  const inputs = chat.watcher.view.messages;
  const first = inputs.findIndex(({ id }) => id === firstMessageId);
  for (const { id, role, parts } of inputs.slice(first)) {
    if (role !== "user" || leftOut.some((one: { messageId: string }) => one.messageId === id))
      continue;
    const [part] = parts;
    assert.ok(
      part?.type === "text" && prompt.includes(part.text),
      `${id} was left out in silence.`,
    );
  }
}

export const MEMORY: Record<string, Check<Trial>> = {
  async "Usage is what the server reported"(trial) {
    const { turn } = await (await trial.open()).ask(entry(0, 100));
    const { usage } = trial.lastCall;
    if (!usage) throw new Skipped("this server reports no usage");
    assert.equal(turn.usage?.inputTokens, usage.prompt_tokens);
    assert.equal(turn.usage?.outputTokens, usage.completion_tokens);
    assert.equal(turn.usage?.estimated, undefined);
    return `${usage.prompt_tokens} tokens in, ${usage.completion_tokens} out`;
  },

  async "A prompt extends the one before, and cached tokens are counted"(trial) {
    const chat = await trial.open();
    await chat.ask(entry(0, 300));
    const first = trial.lastCall;
    const { turn } = await chat.ask("Thank you.");
    const { request, usage } = trial.lastCall;
    assert.deepEqual(request.messages.slice(0, -2), first.request.messages);
    const cached = usage?.prompt_tokens_details?.cached_tokens;
    if (!cached) throw new Skipped("this server reports no cached tokens");
    assert.equal(turn.usage?.cacheReadTokens, cached);
    return `${cached} of ${usage.prompt_tokens} tokens came from the cache`;
  },

  async "A conversation outgrows the window, and goes on from summaries"(trial) {
    const chat = await trial.open({ CONTEXT_TOKENS: `${Math.round(trial.windowTokens * 0.7)}` });
    await outgrow(trial, chat, 14);
    const { turn } = await chat.ask("Where have we been?");
    const { summary } = await chat.call("GET", `/turns/${turn.id}/context`);
    assert.ok(summary, "No summary was made.");
    const asked = trial.calls.findLast(({ prompt }) => prompt.endsWith("Where have we been?"));
    assert.ok(asked?.prompt.includes(summary.slice(0, 20)), "The prompt lacks the summary.");
    await expectHonestContext(chat, turn.id, asked?.prompt ?? "");
    const refused = trial.calls.filter(({ status }) => status >= 400);
    assert.equal(refused.length, 0, `The server refused a call: ${refused[0]?.answer}`);
    return `${trial.calls.length - 15} calls to summarise, in 15 turns`;
  },

  async "The server's overflow error shortens the prompt, and fails no turn"(trial) {
    const turns = 14;
    const chat = await trial.open({
      CONTEXT_TOKENS: `${trial.windowTokens * 50}`,
      SUMMARY_MODEL: "off",
    });
    await outgrow(trial, chat, turns);
    const refused = trial.calls.filter(({ status }) => status >= 400).length;
    if (refused === 0)
      throw new Skipped("this server refused nothing: it cuts long prompts itself");
    const { turn } = await chat.ask("Where have we been?");
    await expectHonestContext(chat, turn.id, trial.lastCall.prompt);
    assert.ok(refused < turns / 2, `The budget was not learnt: ${refused} calls were refused.`);
    return `${refused} calls refused in ${turns} turns`;
  },

  async "An input that no window holds is clipped, and harms no later turn"(trial) {
    const chat = await trial.open({ CONTEXT_TOKENS: `${trial.windowTokens * 50}` });
    await chat.ask(entry(0, 50));
    const { turn } = await chat.ask(entry(1, 2 * trial.windowTokens));
    if (!trial.calls.some(({ status }) => status >= 400))
      throw new Skipped("this server refused nothing: it cuts long prompts itself");
    const input = chat.watcher.view.messages.findLast(({ role }) => role === "user");
    const { leftOut } = await chat.call("GET", `/turns/${turn.id}/context`);
    assert.deepEqual(leftOut, [{ messageId: input?.id, reason: "too_large" }]);
    assert.ok(trial.lastCall.prompt.includes(headingOf(1)), "The input's start was not given.");
    await chat.ask("Where have we been?");
    assert.ok(trial.lastCall.prompt.includes(headingOf(0)), "Earlier history was given up.");
    await chat.agrees();
  },
};
