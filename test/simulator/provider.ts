import { APICallError } from "ai";
import { providerFailure, RunFailure } from "../../src/runners/failures.ts";
import type { Json } from "../support/caller.ts";
import { textsOf } from "./check-prompt.ts";
import type { Machine } from "./machine.ts";
import type { Steps } from "./steps.ts";
import { INJECTED, type World } from "./world.ts";

/** An input that the provider's filter never lets through. */
const BLOCKED = /^say-c\d*7$/;

/** A model's provider, as far as it is busy or refuses prompts: for what is in them, and for what is not. */
export class Provider {
  readonly #world: World;
  readonly #steps: Steps;
  #brokenUntil = 0;

  constructor(world: World, steps: Steps) {
    this.#world = world;
    this.#steps = steps;
  }

  /** Puts a turn's prompt to the model, through `turn.model` or as a runner without it would. */
  async ask(turn: Json, { auditor }: Machine): Promise<void> {
    const world = this.#world;
    const { refuses, hasSteps } = world.setup;
    if (!refuses && !hasSteps) return;
    const key = `${turn.id}:${turn.attempt}`;
    const judge = (prompt: Json[]) => {
      const refusal = refuses ? this.#refusalOf(prompt) : undefined;
      const { attempt } = auditor.model;
      if (attempt?.key === key && !turn.env.over && !turn.signal.aborted) {
        if (refusal) attempt.wasRefused = true;
        attempt.answered = refusal ? undefined : prompt;
      }
      return refusal;
    };
    if (!hasSteps && turn.attempt % 2 === turn.id.length % 2) {
      const refusal = judge(turn.prompt);
      if (refusal) throw new RunFailure({ ...providerFailure(refusal, []), cause: INJECTED });
      return;
    }
    const due = auditor.model.attempt?.key === key ? auditor.model.pendingSteers : [];
    const erased = new Set(auditor.model.erased);
    const doGenerate = async ({ prompt }: Json) => {
      if (turn.env.over) await new Promise(() => {});
      this.#steps.checkCall(turn, prompt, due, erased);
      if (world.fault("provider busy", world.setup.overloadRate)) throw this.#busy(key);
      const refusal = judge(prompt);
      if (refusal) throw refusal;
      return { usage: { inputTokens: {}, outputTokens: {} } };
    };
    const model = { specificationVersion: "v4", provider: "sim", modelId: "sim", doGenerate };
    await turn.model(model).doGenerate({ prompt: turn.prompt });
  }

  /** The longest wait is one that the object sleeps through. */
  #busy(attemptKey: string): object {
    const { random, clock } = this.#world;
    const seconds = random.pick([0, 0, 0, 2, 11]);
    const [wall, elapsed] = [clock.now(), clock.elapsed].map((now) => now + seconds * 1_000);
    this.#steps.tallyOf(attemptKey).notBefore = { wall, elapsed };
    const responseHeaders: Json = seconds > 0 ? { "retry-after": `${seconds}` } : {};
    const statusCode = random.pick([429, 503]);
    const request = { url: "", requestBodyValues: {} };
    const error = new APICallError({ ...request, statusCode, responseHeaders, message: "Busy." });
    return Object.assign(error, { name: INJECTED });
  }

  #refusalOf(prompt: Json[]): object | undefined {
    const world = this.#world;
    const refusal = (message: string) => ({ statusCode: 400, message, name: INJECTED });
    if (world.fault("model misnamed", 0.03)) this.#brokenUntil = world.clock.elapsed + 3_000;
    if (world.clock.elapsed < this.#brokenUntil) return refusal("There is no such model.");
    const said = textsOf(prompt, "user");
    if (said.some((text) => BLOCKED.test(text)) && world.fault("prompt blocked")) {
      return refusal("That is not allowed.");
    }
    const isLong =
      [...said, ...textsOf(prompt, "assistant")].join("").length > world.setup.windowChars;
    return isLong && world.fault("prompt too long")
      ? refusal("The prompt is too long.")
      : undefined;
  }
}
