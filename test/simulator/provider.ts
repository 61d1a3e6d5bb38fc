import { providerFailure, RunFailure } from "../../src/runners/failures.ts";
import type { Json } from "../support/caller.ts";
import { textsOf } from "./check-prompt.ts";
import type { Machine } from "./machine.ts";
import { INJECTED, type World } from "./world.ts";

/** An input that the provider's filter never lets through. */
const BLOCKED = /^say-c\d*7$/;

/** A model's provider, as far as it refuses prompts: for what is in them, and for what is not. */
export class Provider {
  readonly #world: World;
  #brokenUntil = 0;

  constructor(world: World) {
    this.#world = world;
  }

  /** Puts a turn's prompt to the model, through `turn.model` or as a runner without it would. */
  async ask(turn: Json, { auditor }: Machine): Promise<void> {
    const world = this.#world;
    if (!world.setup.refuses) return;
    const judge = (prompt: Json[]) => {
      const refusal = this.#refusalOf(prompt);
      const { attempt } = auditor.model;
      if (attempt?.id === turn.messageId && !turn.env.over && !turn.signal.aborted) {
        if (refusal) attempt.wasRefused = true;
        attempt.answered = refusal ? undefined : prompt;
      }
      return refusal;
    };
    if (turn.attempt % 2 === turn.id.length % 2) {
      const refusal = judge(turn.prompt);
      if (refusal) throw new RunFailure({ ...providerFailure(refusal, []), cause: INJECTED });
      return;
    }
    const doGenerate = async ({ prompt }: Json) => {
      const refusal = judge(prompt);
      if (refusal) throw refusal;
      return { usage: { inputTokens: {}, outputTokens: {} } };
    };
    const model = { specificationVersion: "v4", provider: "sim", modelId: "sim", doGenerate };
    await turn.model(model).doGenerate({ prompt: turn.prompt });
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
