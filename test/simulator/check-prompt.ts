import type { ModelMessage } from "ai";
import type { Work } from "../../src/core/protocol/reports.ts";
import type { Effect } from "../../src/core/protocol/types.ts";
import type { Json } from "../support/caller.ts";
import { type Attempt, type Model, turnsOf } from "./model.ts";
import type { World } from "./world.ts";

/** Promise 3, and the model's side of promise 5. */
export function checkPrompt(
  world: World,
  model: Model,
  { prompt, messages, messageId, state }: Pick<Work, "prompt" | "messages" | "messageId" | "state">,
): void {
  const { attempt } = model;
  if (attempt?.id !== messageId) return;
  world.checkEqual(state, model.state, "A run starts with the session's state.");
  world.checkEqual(problemsOf(prompt), [], "P3: the prompt is valid.");

  const said = textsOf(prompt, "user");
  const inputs = said.filter((text) => text.startsWith("say-"));
  const remembered = model.items.flatMap((item) =>
    item.kind === "input" && item.during !== attempt.turnId ? item.text : [],
  );
  if (world.setup.promptChars < 1_000_000) {
    if (inputs.length < remembered.length) world.count("seen: prompt cut to its budget");
    world.checkEqual(inputs, remembered.slice(-inputs.length), "P4: a cut prompt keeps its end.");
    return;
  }
  world.checkEqual(inputs, remembered, "P1: the prompt holds exactly the remembered inputs.");
  checkReplies(world, model, said, textsOf(prompt, "assistant").join(""));
  checkForgottenEffects(world, model, said.join("\n"));
  checkLateResults(world, model, said.join("\n"));
  if (messages.at(-1)?.id === messageId) world.count("seen: resumed run");
  else checkPrefix(world, model, attempt, prompt);
}

function checkReplies(world: World, model: Model, said: string[], replied: string): void {
  const attempts = model.items.filter((item) => item.kind === "attempt");
  const expected = attempts.map(({ text }) => text).join("") + model.attempt?.text;
  world.checkEqual(replied, expected, "P2: the prompt holds exactly the remembered replies.");
  world.checkEqual(
    said.filter((text) => text.includes("reply was interrupted")).length,
    attempts.filter(({ outcome }) => outcome !== "completed").length,
    "P2: each interruption has its note.",
  );
}

function checkForgottenEffects(world: World, model: Model, notes: string): void {
  const forgotten = model.forgottenBy(model.items, model.attempt?.turnId);
  if (forgotten.length === 0 || notes.includes("older calls are not listed")) return;
  world.count("seen: forgotten effects told");
  for (const { input } of forgotten) {
    world.check(notes.includes(JSON.stringify(input)), "E3: a forgotten effect is told.", input);
  }
}

function checkLateResults(world: World, model: Model, notes: string): void {
  for (const [id, during] of model.lateResults) {
    const { turnId, input, status } = model.effects.get(id) as Effect;
    if (during === model.attempt?.turnId || !turnsOf(model.items).has(turnId)) continue;
    const line = `input: ${JSON.stringify(input)}, status: "${status}"`;
    world.check(notes.includes(line), "E2, E3: a late result is told, and outlives reverts.", id);
    world.count("seen: late result told");
  }
}

function checkPrefix(world: World, model: Model, attempt: Attempt, prompt: ModelMessage[]): void {
  const earlier = model.items.findLast((item) => item.kind === "attempt" && item.prompt) as Attempt;
  attempt.prompt = prompt;
  const { length } = earlier?.prompt ?? [];
  if (length > 0)
    world.checkEqual(prompt.slice(0, length), earlier.prompt, "P2: prompts only grow.");
}

function textsOf(prompt: ModelMessage[], wanted: string): string[] {
  const texts: string[] = [];
  for (const { role, content } of prompt as Json[]) {
    if (role !== wanted) continue;
    for (const part of content) if (part.type === "text") texts.push(part.text);
  }
  return texts;
}

/** What every provider demands. Their wire formats are checked in test/providers. */
function problemsOf(prompt: ModelMessage[]): string[] {
  const problems: string[] = [];
  const seen = new Set<string>();
  const open = new Set<string>();
  for (const { role, content } of prompt as Json[]) {
    if (content.length === 0) problems.push("an empty message");
    if (role !== "tool" && open.size > 0) problems.push(`no result for ${[...open]}`);
    if (content.at(-1)?.type === "reasoning") problems.push("reasoning that leads to nothing");
    for (const { type, text, toolCallId, providerOptions } of content) {
      if (type === "text" && !(text.trim() && text.isWellFormed())) problems.push("bad text");
      if (type === "reasoning" && !providerOptions) problems.push("unsigned reasoning");
      if (type === "tool-call") {
        if (seen.has(toolCallId)) problems.push(`two calls named ${toolCallId}`);
        seen.add(toolCallId);
        open.add(toolCallId);
      }
      // An approved call is run, and so given its result, before the model sees the prompt.
      const answers = type === "tool-result" || type === "tool-approval-request";
      if (answers && !open.delete(toolCallId)) problems.push(`no call for ${toolCallId}`);
    }
  }
  if (open.size > 0) problems.push(`no result for ${[...open]}`);
  if (prompt.at(-1)?.role === "assistant") problems.push("the assistant has the last word");
  return problems;
}
