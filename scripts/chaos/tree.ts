import { setTimeout as sleep } from "node:timers/promises";
import type { View } from "../../src/core/protocol/types.ts";
import { Random } from "../../test/simulator/random.ts";
import type { Answer, ModelRequest } from "../../test/support/provider.ts";
import type { Block } from "../../test/support/provider-events.ts";
import { eventually } from "../../test/support/wait.ts";
import { allEffects, auditPayments, type Findings } from "./audit.ts";
import { STUCK_MS } from "./person.ts";
import { answerTo, openStage, type Stage, tokensOf } from "./stage.ts";

/** Each agent's task is its name. */
const CHILDREN: Record<string, string[]> = {
  lead: ["a", "b", "c", "d", "e", "f", "g", "h"],
  h: ["h1", "h2"],
};
const WORKERS = Object.values(CHILDREN).flat();
const MIN_EFFECTS = 2;

/** A lead with eight children, of which one has two of its own. Every child has effects. */
export async function runTree(kills: number, seed: number, findings: Findings): Promise<void> {
  console.log(`A lead and ${WORKERS.length} agents below it, with ${kills} kills.`);
  const stage = await openStage(() => "Done.", 60);
  const model = new Team(kills);
  stage.provider.script = model.answer;
  try {
    const startedAt = Date.now();
    const lead = stage.at("lead");
    await lead.give({ type: "create" });
    await lead.give({ type: "send", id: "request", text: "lead" });
    await killRepeatedly(stage, model, new Random(seed));
    await eventually(async () => !(await wake(stage, "lead")), STUCK_MS);
    console.log(`It took ${Math.round((Date.now() - startedAt) / 1000)} s.`);
    await audit(stage, model, findings);
  } catch (error) {
    findings.stuck.push(`The tree, after ${model.killsSoFar} kills: ${error}`);
  } finally {
    await stage.close();
  }
}

/** The model of every agent. The children finish one after another as the kills go on. */
class Team {
  killsSoFar = 0;
  readonly kills: number;
  /** The calls that it has answered, by agent. */
  readonly calls = new Map<string, ModelRequest[]>();
  /** Everything that it has been asked, and the tokens that it has counted for that. */
  readonly counted = { calls: 0, inputTokens: 0 };

  constructor(kills: number) {
    this.kills = kills;
  }

  answer = (request: ModelRequest): Answer => {
    const name = request.items[0]?.text ?? "";
    this.calls.set(name, [...(this.calls.get(name) ?? []), request]);
    this.counted.inputTokens += tokensOf(request);
    // The answer takes a while, so that some kills fall inside it.
    setTimeout(() => request.release(), 120);
    return {
      ...answerTo(request, ++this.counted.calls, this.#stepOf(name, request)),
      holdAfter: 1,
    };
  };

  #stepOf(name: string, { items, text }: ModelRequest): Block[] {
    const unanswered = (CHILDREN[name] ?? []).filter((child) => !text.includes(`ANSWER-${child}.`));
    if (unanswered.length > 0)
      return unanswered.map((task) => ({ call: "delegate", input: { task } }));
    if (name === "lead") return [{ text: "All have answered." }];
    const made = items.filter(({ kind, name }) => kind === "call" && name === "act").length;
    const share = (WORKERS.indexOf(name) + 1) / WORKERS.length;
    const isDone = made >= MIN_EFFECTS && this.killsSoFar >= Math.floor(this.kills * share);
    return [
      isDone ? { text: `ANSWER-${name}.` } : { call: "act", input: { order: `${name} ${made}` } },
    ];
  }
}

/** The first kill falls while the lead delegates. After some kills, nothing but alarms wakes the tree. */
async function killRepeatedly(stage: Stage, model: Team, random: Random): Promise<void> {
  while (model.killsSoFar < model.kills) {
    const { calls } = model.counted;
    if (random.chance(0.85)) await wake(stage, "lead");
    await eventually(() => model.counted.calls > (model.killsSoFar === 0 ? 0 : calls), STUCK_MS);
    await sleep(random.between(0, 500));
    await stage.server.kill();
    model.killsSoFar++;
  }
}

/** Reads a session and all that it waits for. Returns whether it is at work. */
async function wake(stage: Stage, sessionId: string): Promise<boolean> {
  const { status, waits, approvals }: View = await stage.at(sessionId).query({ type: "view" });
  if (approvals.length > 0) throw new Error(`It waits for a person: ${JSON.stringify(approvals)}`);
  // A child that has yet to get its order does not exist.
  await Promise.allSettled(waits.map((wait) => wake(stage, `${wait.sessionId}`)));
  return status === "running" || status === "waiting";
}

async function audit(stage: Stage, model: Team, findings: Findings): Promise<void> {
  const { lost, doubled, stuck } = findings;
  const views = await viewsOf(stage, "lead");
  const effects = await allEffects(stage.at("lead"));
  const acts = effects.filter(({ tool }) => tool === "act");
  auditPayments(stage.payments(), acts, findings);
  stuck.push(...stage.provider.problems.map((problem) => `A prompt was refused: ${problem}`));
  if (views.length !== WORKERS.length + 1) lost.push(`The tree has ${views.length} sessions`);
  for (const { id, turns, status } of views) {
    if (turns.length > 1) doubled.push(`${id} had ${turns.length} turns`);
    if (status !== "idle" || turns.at(-1)?.outcome !== "completed")
      stuck.push(`${id} is ${status}: ${JSON.stringify(turns.at(-1))}`);
  }
  for (const [parent, children] of Object.entries(CHILDREN)) {
    const told =
      model.calls
        .get(parent)
        ?.at(-1)
        ?.items.filter(({ kind }) => kind === "result") ?? [];
    for (const child of children) {
      const times = told.filter(({ text }) => text?.includes(`ANSWER-${child}.`)).length;
      if (times !== 1)
        (times > 1 ? doubled : lost).push(`${parent} got ${child}'s answer ${times} times`);
    }
  }

  // A crash cuts at most one call short, and that call is estimated (G5, M7).
  const crashes = views
    .flatMap(({ turns }) => turns)
    .reduce((sum, { attempts }) => sum + attempts - 1, 0);
  const {
    inputTokens = 0,
    cacheReadTokens: exact = 0,
    estimated,
  } = views[0]?.turns[0]?.usage ?? {};
  const { counted } = model;
  const cut = counted.calls - exact;
  if (cut < 0) doubled.push(`The usage has ${exact} calls, and the provider had ${counted.calls}`);
  if (cut > crashes) lost.push(`The usage lacks ${cut} calls, after ${crashes} crashed attempts`);
  if (!estimated && inputTokens !== counted.inputTokens)
    lost.push(
      `The usage is ${inputTokens} tokens and no estimate, but the provider counted ${counted.inputTokens}`,
    );
  if (crashes === 0 && model.kills > 0) stuck.push("No kill hit the tree");
  console.log(`Attempts that crashed: ${crashes}`);
  console.log(
    `Effects: ${acts.length}, of which ${acts.filter(({ status }) => status === "done").length} done`,
  );
  console.log(
    `Model calls: ${counted.calls}, of which ${exact} have the provider's usage in the lead's turn`,
  );
  console.log(
    `Input tokens: ${counted.inputTokens} by the provider, ${inputTokens} in the lead's turn${estimated ? ", marked as an estimate" : ""}`,
  );
}

/** A session's view, and those of the children whose answers it has. */
async function viewsOf(stage: Stage, sessionId: string): Promise<View[]> {
  const view = await stage.at(sessionId).wholeView();
  const ids = new Set(
    JSON.stringify(view.messages).match(/(?<="output":\{"sessionId":")child-\w+/g),
  );
  return [view, ...(await Promise.all([...ids].map((id) => viewsOf(stage, id)))).flat()];
}
