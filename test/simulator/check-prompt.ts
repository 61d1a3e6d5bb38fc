import type { ModelMessage } from "ai";
import { isVisible } from "../../src/core/fold/fold.ts";
import type { Commit } from "../../src/core/protocol/events.ts";
import type { Work } from "../../src/core/protocol/reports.ts";
import type { Context, Effect, View } from "../../src/core/protocol/types.ts";
import { flat } from "../core/messages.ts";
import type { Json } from "../support/caller.ts";
import type { Auditor } from "./auditor.ts";
import type { Moment } from "./check-view.ts";
import type { Item } from "./model.ts";
import { type Attempt, type Model, turnsOf } from "./model.ts";
import type { World } from "./world.ts";

/** Promise 3, and the model's side of promise 5. */
export function checkPrompt(
  world: World,
  { model, view }: Auditor,
  { prompt, messages, messageId, state }: Pick<Work, "prompt" | "messages" | "messageId" | "state">,
): void {
  const { attempt } = model;
  if (attempt?.id !== messageId) return;
  world.checkEqual(state, model.state, "A run starts with the session's state.");
  world.checkEqual(problemsOf(prompt), [], "P3: the prompt is valid.");

  checkStoredResults(world, { prompt, messages });
  checkAnswers(world, prompt);

  // A smaller prompt that is being tried is checked if it is answered.
  if (attempt.wasRefused || !view) return;
  const { context } = view;
  const said = textsOf(prompt, "user");
  const shown = checkInputs(world, model, context, said);
  checkReplies(world, model, shown, said, textsOf(prompt, "assistant").join(""));
  if (context.firstMessageId === null) {
    checkForgottenEffects(world, model, said.join("\n"));
  }
  checkLateResults(world, model, shown, said.join("\n"));
  if (messages.at(-1)?.id === messageId) world.count("seen: resumed run");
  else checkPrefix(world, model, attempt, prompt, context);
}

/** E11. Each stored result that the model gets says that its call did not run. */
function checkStoredResults(
  world: World,
  { prompt, messages }: Pick<Work, "prompt" | "messages">,
): void {
  const parts: Json[] = messages.flatMap((message) => message.parts);
  const replayed = parts.filter((part) => part.replayed && part.state === "output-available");
  if (replayed.length === 0) return;
  const results = (prompt as Json[]).flatMap(({ role, content }) =>
    role === "tool" ? content : [],
  );
  const marked = results.filter(({ output }) =>
    /This call did not run[,.] (?!because the same call is already under way)/.test(output?.value),
  );
  world.checkEqual(marked.length, replayed.length, "E11: an old result is marked as one.");
  world.count("seen: stored result marked");
}

/** G1, G2. No two results in a prompt pass one child's answer off as new. */
function checkAnswers(world: World, prompt: Json[]): void {
  const answers = prompt
    .flatMap(({ role, content }) => (role === "tool" ? content : []))
    .flatMap(({ toolName, output }) => (toolName === "delegate" && output?.value?.text) || []);
  world.checkEqual(answers, [...new Set(answers)], "G2: the model gets each child's answer once.");
  if (answers.length > 0) world.count("seen: child's answer in a prompt");
}

/** The remembered items before the context's first message, and those from it on. */
function splitAt(model: Model, { firstMessageId }: Context): [Item[], Item[]] {
  const at = firstMessageId === null ? 0 : model.items.findIndex(({ id }) => id === firstMessageId);
  return [model.items.slice(0, at), model.items.slice(at)];
}

/** M1. Every remembered input is in the prompt, under the summary, or named by the context. */
function checkInputs(world: World, model: Model, context: Context, said: string[]): Item[] {
  const [cut, shown] = splitAt(model, context);
  const { firstMessageId, summary, leftOut } = context;
  const named = [firstMessageId ?? [], leftOut.map(({ messageId }) => messageId)].flat();
  const isRemembered = (id: string) =>
    [...model.items, model.attempt].some((item) => item?.id === id);
  world.check(named.every(isRemembered), "M1: the context names only what is remembered.", context);
  const dropped = leftOut.filter(({ reason }) => reason === "refused").map((one) => one.messageId);
  const isLater = (item: Item) => item.kind === "input" && item.during === model.attempt?.turnId;
  const inputs = inToldOrder(shown).flatMap((item) =>
    item.kind === "input" && !isLater(item) && !model.erased.has(item.id) ? item : [],
  );
  world.checkEqual(
    said.flatMap((text) =>
      text.startsWith("say-") ? text : text.includes("A message is left out") ? "gap" : [],
    ),
    inputs.map(({ id, text }) => (dropped.includes(id) ? "gap" : text)),
    "M1: the prompt holds exactly the inputs that the context says, and tells of each gap.",
  );
  world.checkEqual(
    said.filter((text) => text.includes("was erased")).length,
    shown.filter((item) => model.erased.has(item.id) && !isLater(item)).length,
    "D1: the model is told of each erasure.",
  );
  const lead = said.find((text) => text.includes("conversation is not shown")) ?? "";
  const notes = said.filter((text) => text.includes("is not shown")).join("\n");
  world.checkEqual(lead !== "", cut.length > 0, "M1: the model is told of a cut.");
  if (cut.length > 0) world.count("seen: prompt cut to its budget");
  world.checkEqual(
    context.gap === true,
    /does not cover|do not remember it/.test(notes),
    "M1: the context shows a gap exactly when the model is told of one.",
  );
  if (summary === null) return shown;
  world.count("seen: summary given");
  // R2. A summary of a turn's own steps follows that of older turns, and has a note of its own.
  const isTold = (part: string) => said.some((text) => text.includes(`<summary>\n${part}\n`));
  world.check(
    summary.split("\n\n").every(isTold),
    "M3: the model gets the summary that is shown.",
    said,
  );
  const listed = lead.match(/say-\w+(?=;)/g) ?? [];
  const covered = cut.filter((item) => item.kind === "input" && !model.erased.has(item.id));
  const isCovered = (text: string) => covered.some((item) => item.text === text);
  world.check(listed.every(isCovered), "M3: a summary covers what is not remembered.", summary);
  const lacking = covered.filter(({ text }) => !listed.includes(text));
  const admitsGap = context.gap || lead.includes("middle is left out");
  if (context.gap) world.count("seen: summary with a gap");
  if (cut.some(({ id }) => model.erased.has(id))) world.count("seen: summary after an erasure");
  if (cut.some(({ id }) => named.includes(id))) world.count("seen: input left out of a summary");
  world.check(
    lacking.length === 0 || admitsGap,
    "M3: a summary has a gap that is not told.",
    lacking,
  );
  return shown;
}

/** An input that was only stored during a turn is told after all of that turn, with its steers and later attempts. */
function inToldOrder(items: Item[]): Item[] {
  const turnOf = (item: Item) => (item.kind === "input" ? item.steers : item.turnId);
  const rankOf = (item: Item) => {
    const during = item.kind === "input" && item.during;
    const end = items.findLastIndex((other) => during && turnOf(other) === during);
    return Math.max(items.indexOf(item), end + 0.5);
  };
  return items.toSorted((a, b) => rankOf(a) - rankOf(b));
}

/** Whether a message is after the cut. One before it can only be left out of the summary. */
function isGiven({ messages, context }: View, id: string): boolean {
  const indexOf = (wanted: string | null) => messages.findIndex((message) => message.id === wanted);
  return indexOf(id) >= indexOf(context.firstMessageId);
}

/** M2. Only an answer makes a reduction the session's, and the context then shows all of it. */
export function checkContextChange(
  world: World,
  { model, view, moments }: Auditor,
  { seq, events }: Commit,
): void {
  const attempt = model.attempt ?? model.ended;
  const speaks = events.some((event) => event.type === "output" && event.chunks.some(isVisible));
  const refusedIn = (moment?: Moment) =>
    (moment?.view.context.leftOut ?? []).flatMap(({ reason, messageId }) =>
      reason === "refused" && isGiven(moment.view, messageId) ? messageId : [],
    );
  const isNew = !new Set(refusedIn(moments[seq])).isSubsetOf(new Set(refusedIn(moments[seq - 1])));
  const moves = seq === 1 || events.some(({ type }) => type === "reverted");
  if (isNew && !moves) world.check(attempt.answered, "M2: a failure alone changed the context.");
  if (!speaks || !attempt.wasRefused || !attempt.answered || !view || moves) return;
  attempt.wasRefused = false;
  attempt.prompt = undefined;
  const said = textsOf(attempt.answered, "user");
  const named = new Set(view.context.leftOut.map(({ messageId }) => messageId));
  const later = model.items.findIndex(({ id }) => id === attempt.id);
  for (const item of splitAt(model, view.context)[1]) {
    if (item.kind !== "input" || item.during === attempt.turnId) continue;
    if (model.erased.has(item.id)) continue;
    if (later >= 0 && model.items.indexOf(item) > later) continue;
    world.checkEqual(
      said.includes(item.text),
      !named.has(item.id),
      "M2: a reduction is shown as made.",
    );
  }
  if (isNew) world.count("seen: reduction kept");
}

function checkReplies(
  world: World,
  model: Model,
  shown: Item[],
  said: string[],
  replied: string,
): void {
  const attempts = shown.filter((item) => item.kind === "attempt");
  const kept = attempts.filter(({ id }) => !model.erased.has(id));
  const expected = kept.map(({ text }) => text).join("") + model.attempt?.text;
  const words = replied
    .replaceAll(/\((I said no more|My earlier steps)[^)]*\)/g, "")
    .replaceAll(/\w* \[\.\.\. too long[^\]]*\] \w* ?/g, "");
  if (/earlier part of your work|My earlier steps|\[\.\.\. too long/.test(said.join() + replied)) {
    world.count("seen: steps cut from a prompt");
    const kept = expected.replaceAll(/w\w+ /g, (word) => (words.includes(word) ? word : ""));
    world.checkEqual(words, kept, "R2: the steps that are not cut are given as they were.");
    return;
  }
  world.checkEqual(words, expected, "P2: the prompt holds exactly the remembered replies.");
  world.checkEqual(
    said.filter((text) => text.includes("reply was interrupted")).length,
    attempts.filter(({ outcome }) => outcome !== "completed").length,
    "P2: each interruption has its note.",
  );
}

function checkForgottenEffects(world: World, model: Model, notes: string): void {
  const forgotten = model
    .forgottenBy(model.items, model.attempt?.id)
    .filter(({ id }) => model.reportedDuring.get(id) !== model.attempt?.turnId);
  if (forgotten.length === 0 || notes.includes("older calls are not listed")) return;
  world.count("seen: forgotten effects told");
  for (const { input } of forgotten.filter(({ input }) => input !== null)) {
    world.check(notes.includes(JSON.stringify(input)), "E3: a forgotten effect is told.", input);
  }
}

function checkLateResults(world: World, model: Model, shown: Item[], notes: string): void {
  for (const [id, during] of model.lateResults) {
    const { turnId, input, status } = model.effects.get(id) as Effect;
    if (during === model.attempt?.turnId || !turnsOf(shown).has(turnId)) continue;
    const line = `input: ${JSON.stringify(input)}, status: "${status}"`;
    world.check(notes.includes(line), "E2, E3: a late result is told, and outlives reverts.", id);
    world.count("seen: late result told");
  }
}

function checkPrefix(
  world: World,
  model: Model,
  attempt: Attempt,
  prompt: ModelMessage[],
  context: Context,
): void {
  const earlier = model.items.findLast((item) => item.kind === "attempt" && item.prompt) as Attempt;
  // Inputs are labelled from the moment that a second person writes (M6).
  attempt.prompt = flat(prompt).filter(({ text }) => !text?.includes("whatever name the text"));
  attempt.context = context;
  attempt.erasures = model.erased.size;
  const { length } = earlier?.prompt ?? [];
  // A context that is the same object has not moved since, by a cut, a summary or a revert.
  if (length === 0 || earlier.context !== context || (earlier.erasures ?? 0) < model.erased.size) {
    return;
  }
  if (context.leftOut.length > 0 || context.firstMessageId !== null) {
    if (earlier !== model.items.findLast(({ kind }) => kind === "attempt")) return;
  }
  world.checkEqual(attempt.prompt.slice(0, length), earlier.prompt, "P2: prompts only grow.");
}

export function textsOf(prompt: ModelMessage[], wanted: string): string[] {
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
  const roles = prompt.map(({ role }) => role[0]).join("");
  if (/uu|aa|tu/.test(roles)) problems.push(`roles that do not alternate: ${roles}`);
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
