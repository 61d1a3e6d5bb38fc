import { setTimeout as sleep } from "node:timers/promises";
import { Random } from "../../test/simulator/random.ts";
import type { Answer, ModelRequest } from "../../test/support/provider.ts";
import { eventually } from "../../test/support/wait.ts";
import { allEffects, auditPayments, type Findings } from "./audit.ts";
import { type Person, STUCK_MS } from "./person.ts";
import { answerTo, openStage, type Stage, tokensOf } from "./stage.ts";

export interface LongTurn {
  steps: number;
  kills: number;
  steers: number;
  /** The share of the model's calls that fail. */
  failureRate: number;
  seed: number;
}

const WINDOW_TOKENS = 16_000;
const MIN_REPEATED_SHARE = 0.85;
const FILLER = "Nothing of note is said on this part of the page. ".repeat(12);

/** One turn that reads a page at each step. Each page is an effect, and has a fact in its middle. */
export async function runLongTurn(plan: LongTurn, findings: Findings): Promise<void> {
  const { steps, kills, steers, failureRate } = plan;
  console.log(
    `One turn of ${steps} steps, with ${kills} kills, ${steers} steers, and ${failureRate * 100}% of calls failing.`,
  );
  const pageOf = (order: string) => `${FILLER}${order.replace("page ", "FACT-")} ${FILLER}`;
  const stage = await openStage(pageOf, 0);
  const model = new Reader(plan);
  stage.provider.script = model.answer;
  try {
    const startedAt = Date.now();
    const user = stage.at("long");
    await user.give({ type: "create" });
    await user.give({ type: "send", id: "request", text: "Read every page." });
    await disturb(plan, stage, user, model);
    await reach(steps, model, user);
    await eventually(
      async () => (await user.query({ type: "view" })).status !== "running",
      STUCK_MS,
    );
    console.log(`It took ${Math.round((Date.now() - startedAt) / 1000)} s.`);
    await audit(plan, stage, user, model, findings);
  } catch (error) {
    findings.stuck.push(`The long turn, at page ${model.page}: ${error}`);
  } finally {
    await stage.close();
  }
}

/** The model. It knows only what its prompt says, and its summaries keep only the facts that they were given. */
class Reader {
  /** The highest page that it has asked for. */
  page = 0;
  readonly prompts: ModelRequest[] = [];
  readonly counts = { calls: 0, failures: 0, summaries: 0, overflows: 0 };
  readonly #plan: LongTurn;
  readonly #random: Random;

  constructor(plan: LongTurn) {
    this.#plan = plan;
    this.#random = new Random(plan.seed);
  }

  answer = (request: ModelRequest): Answer => {
    const { counts } = this;
    const number = ++counts.calls;
    const tokens = tokensOf(request);
    if (tokens > WINDOW_TOKENS) {
      counts.overflows++;
      return {
        status: 400,
        message: `prompt is too long: ${tokens} tokens > ${WINDOW_TOKENS} maximum`,
      };
    }
    const last = Math.max(0, ...numbersIn(request.text, /page (\d+)/g));
    const isSummary = request.body.model.includes("haiku");
    const next =
      last < this.#plan.steps ? { call: "act", input: { order: `page ${last + 1}` } } : null;
    const block = isSummary
      ? { text: `Read up to page ${last}. Found ${rangesOf(factsIn(request.text))}.` }
      : (next ?? { text: "That was all." });
    const answer = answerTo(request, number, [block]);
    if (this.#random.chance(this.#plan.failureRate)) {
      counts.failures++;
      return this.#failure(answer);
    }
    if (isSummary) counts.summaries++;
    else {
      this.prompts.push(request);
      this.page = Math.max(this.page, next ? last + 1 : last);
    }
    return answer;
  };

  #failure(answer: Answer): Answer {
    return this.#random.pick<Answer>([
      { status: 529, message: "Overloaded" },
      { status: 429, message: "Too many requests." },
      { hangsUp: true },
      { ...answer, holdAfter: 1, andThen: "fail", message: "Overloaded" },
      // The connection is lost inside the call's arguments.
      { ...answer, holdAfter: 3, andThen: "cut" },
    ]);
  }
}

/** Kills and steers are spread over the first nine tenths of the turn. */
async function disturb(plan: LongTurn, { server }: Stage, user: Person, model: Reader) {
  const random = new Random(plan.seed + 1);
  const spread = (count: number, act: (index: number) => Promise<unknown>) =>
    Array.from({ length: count }, (_, index) => ({
      page: Math.ceil(((index + random.next()) / count) * plan.steps * 0.9),
      act: () => act(index),
    }));
  const steer = (index: number) =>
    user.give({ type: "send", id: `steer-${index}`, text: `STEER-${index}.`, whenBusy: "steer" });
  const kill = () => sleep(random.between(0, 40)).then(() => server.kill());
  const moments = [...spread(plan.kills, kill), ...spread(plan.steers, steer)];
  for (const { page, act } of moments.sort((a, b) => a.page - b.page)) {
    await reach(page, model, user);
    await act();
  }
}

/** Waits until the model has asked for a page. It throws if the turn ends first, or stands still. */
async function reach(page: number, model: Reader, user: Person): Promise<void> {
  let [seen, seenAt] = [model.page, Date.now()];
  while (model.page < page) {
    await sleep(5);
    if (model.page > seen) [seen, seenAt] = [model.page, Date.now()];
    if (Date.now() - seenAt < 500) continue;
    // A read wakes the object after a kill, sooner than its alarm would.
    const { status, turns } = await user.query({ type: "view" });
    const isStuck = status !== "running" || Date.now() - seenAt > STUCK_MS;
    if (isStuck && model.page < page) throw new Error(`${status}: ${JSON.stringify(turns.at(-1))}`);
    await sleep(200);
  }
}

async function audit(
  plan: LongTurn,
  stage: Stage,
  user: Person,
  model: Reader,
  findings: Findings,
) {
  const { lost, doubled, stuck } = findings;
  const { turns, messages } = await user.wholeView();
  const [turn] = turns;
  if (turns.length !== 1 || turn?.outcome !== "completed")
    stuck.push(`The long turn ended as ${JSON.stringify(turns)}`);
  const effects = await allEffects(user);
  auditPayments(stage.payments(), effects, findings);
  stuck.push(...stage.provider.problems.map((problem) => `A prompt was refused: ${problem}`));

  const last = model.prompts.at(-1)?.text ?? "";
  const known = new Set(factsIn(last));
  const read = effects.filter(({ status }) => status === "done");
  for (const fact of read.flatMap(({ output }) => factsIn(`${output}`)))
    if (!known.has(fact)) lost.push(`FACT-${fact} is not in the last prompt`);
  for (let index = 0; index < plan.steers; index++) {
    const told = last.split(`STEER-${index}.`).length - 1;
    const stored = messages.filter(({ id, steer }) => steer && id === `steer-${index}`).length;
    if (told !== 1 || stored !== 1)
      (told > 1 ? doubled : lost).push(
        `Steer ${index} is stored ${stored} times, and told ${told}`,
      );
  }

  const { calls, failures, summaries, overflows } = model.counts;
  const share = repeatedShare(model.prompts);
  console.log(`Attempts: ${turn?.attempts}`);
  console.log(
    `Model calls: ${calls}, of which ${failures} failed, ${overflows} were too long and ${summaries} gave summaries`,
  );
  console.log(`Largest prompt: ${Math.max(...model.prompts.map(tokensOf))} tokens`);
  console.log(`Effects: ${read.length} done, ${effects.length - read.length} not known to be`);
  console.log(`Facts in the last prompt: ${known.size}`);
  console.log(
    `Prompt bytes that repeat the start of the prompt before: ${(share * 100).toFixed(1)}%`,
  );
  const isCalm = plan.kills === 0 && plan.failureRate === 0;
  if (isCalm && share < MIN_REPEATED_SHARE) lost.push("Too little of each prompt can be cached");
  if (turn?.attempts === 1 && plan.kills > 0) stuck.push("No kill hit the long turn");
}

/** Of all bytes in these prompts, the share that each has in common with the start of the one before. */
function repeatedShare(prompts: ModelRequest[]): number {
  let [repeated, total, before] = [0, 0, Buffer.alloc(0)];
  for (const { body } of prompts) {
    // A cache mark moves with each call, and is not part of what a provider compares.
    const withoutMarks = (key: string, value: unknown) =>
      key === "cache_control" ? undefined : value;
    const bytes = Buffer.from(
      JSON.stringify([body.tools, body.system, body.messages], withoutMarks),
    );
    const differs = bytes.findIndex((byte, at) => byte !== before[at]);
    repeated += differs < 0 ? bytes.length : differs;
    total += bytes.length;
    before = bytes;
  }
  return repeated / total;
}

function numbersIn(text: string, pattern: RegExp): number[] {
  return [...text.matchAll(pattern)].map((match) => Number(match[1]));
}

/** A summary writes a run of facts as `FACT-3..7`. */
function factsIn(text: string): number[] {
  return [...text.matchAll(/FACT-(\d+)(?:\.\.(\d+))?/g)].flatMap(([, from, to = from]) =>
    Array.from({ length: Number(to) - Number(from) + 1 }, (_, index) => Number(from) + index),
  );
}

function rangesOf(facts: number[]): string {
  const all = new Set(facts);
  const sorted = [...all].sort((a, b) => a - b);
  const ends = sorted.filter((fact) => !all.has(fact + 1));
  const starts = sorted.filter((fact) => !all.has(fact - 1));
  return starts.map((start, index) => `FACT-${start}..${ends[index]}`).join(", ");
}
