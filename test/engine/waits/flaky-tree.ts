import { setImmediate } from "node:timers/promises";
import { configure } from "../../../src/engine/configuration.ts";
import { HeavyWork } from "../../../src/engine/heavy-work.ts";
import { ManualClock } from "../../../src/testing/manual-clock.ts";
import { TestObject } from "../../../src/testing/test-object.ts";
import { Random } from "../../simulator/random.ts";
import type { Json } from "../../support/caller.ts";

const OWNER = { user: { id: "ann" } };

/** A tree of agents on the in-process engine. Calls between its objects are dropped, repeated and delayed. */
export class FlakyTree {
  readonly clock = new ManualClock(1_800_000_000_000);
  readonly random: Random;
  readonly objects = new Map<string, TestObject>();
  /** The key of each effect that has really started, in order. */
  readonly started: string[] = [];
  readonly faults: Json[] = [];
  /** While true, nothing new is dropped, repeated or delayed. */
  isHealed = false;
  hasBackground = false;
  /** How long a call from one object to another, or its answer, is on its way. */
  travelMs = (_to: string, _answer?: Json): number =>
    !this.isHealed && this.random.chance(0.2) ? this.random.between(50, 1_500) : 2;
  readonly #world: Json;

  constructor(seed: number) {
    this.random = new Random(seed);
    const reply = (turn: Json) => this.#reply(turn);
    const options: Json = { reply, agents: { worker: { reply } }, recovery: "continue" };
    this.#world = {
      clock: this.clock,
      configure: () => configure({ ...options, limits: { children: 2 } }, {}),
      log: (line: Json) => line.event === "fault" && this.faults.push(line),
      heavyWork: new HeavyWork(),
      objectOf: (id: string) => ({ enter: (task: Json) => this.#carry(id, task) }),
      noteActivity() {},
    };
  }

  objectOf(id: string): TestObject {
    const object = this.objects.get(id) ?? new TestObject(this.#world);
    this.objects.set(id, object);
    return object;
  }

  /** Gives the root a command, and moves the clock until it is answered. */
  async command(command: Json): Promise<Json> {
    let isOver = false;
    const answer = this.objectOf("root")
      .enter((engine) => engine.command("root", OWNER, command))
      .finally(() => (isOver = true));
    for (await setImmediate(); !isOver; await setImmediate()) this.clock.tick(10);
    return answer;
  }

  query(id: string, query: Json): Promise<Json> {
    return this.objectOf(id).enter((engine) => engine.query(OWNER, query));
  }

  async run(ms: number): Promise<void> {
    const end = this.clock.elapsed + ms;
    do await setImmediate();
    while (this.clock.tick(end - this.clock.elapsed));
  }

  #sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.clock.setTimer(ms, resolve));
  }

  async #carry(id: string, task: Json): Promise<unknown> {
    const { random } = this;
    const happens = (probability: number) => !this.isHealed && random.chance(probability);
    const deliver = () => this.objectOf(id).enter(task);
    // The copy may arrive long after later messages.
    if (happens(0.15))
      this.#sleep(random.between(0, 6_000))
        .then(deliver)
        .catch(() => {});
    await this.#sleep(this.travelMs(id));
    if (happens(0.08)) throw new Error("The call was lost.");
    const answer = await deliver();
    await this.#sleep(this.travelMs(id, answer));
    if (happens(0.08)) throw new Error("The answer was lost.");
    return answer;
  }

  /** The lead `t` delegates to `t.1` to `t.3`. `t.1` delegates further. Every child then acts three times. */
  async *#reply(turn: Json): AsyncGenerator<Json> {
    const name = turn.messages[0].parts[0].text;
    const childCount = { t: 3, "t.1": 2 }[name as string] ?? 0;
    const children = Array.from({ length: childCount }, (_, index) => `${name}.${index + 1}`);
    const acts = name === "t" ? [] : [1, 2, 3].map((number) => [["act", `${name} ${number}`]]);
    const steps = [children.map((child) => ["delegate", child]), ...acts];
    const made = turn.messages.flatMap(({ parts }) => parts.map((part: Json) => part.input));
    const tools = turn.tools(this.#tools(turn), { delegate: "pure" });
    for (const calls of steps.filter(([first]) => first && !made.includes(first[1]))) {
      await this.#sleep(this.random.between(0, 200));
      yield { type: "start-step" };
      const announced = calls.map(([toolName, input]) => ({
        toolCallId: crypto.randomUUID(),
        toolName,
        input,
      }));
      for (const call of announced) yield { type: "tool-input-available", ...call };
      await Promise.allSettled(
        announced.map(({ toolCallId, toolName, input }) =>
          tools[toolName].execute(input, { toolCallId }),
        ),
      );
      yield { type: "finish-step" };
    }
    yield `${name} is done.`;
  }

  #tools(turn: Json) {
    const act = async (_: string, options: Json) => {
      this.started.push(turn.call(options).idempotencyKey);
      await this.#sleep(this.random.between(0, 300));
      return "Done.";
    };
    const delegate = (text: string, options: Json) => {
      const background = this.hasBackground && this.random.chance(0.3);
      return turn.call(options).delegate("worker", { text, background });
    };
    return { act: { execute: act }, delegate: { execute: delegate } };
  }
}
