import { StetError } from "../../src/core/protocol/errors.ts";
import type { StepAdmission, User } from "../../src/core/protocol/types.ts";
import type { Json } from "../support/caller.ts";
import { textsOf } from "./check-prompt.ts";
import type { Life, Machine } from "./machine.ts";
import type { Trees } from "./trees.ts";
import type { World } from "./world.ts";

/** What the application and the provider have said about one attempt. */
interface Tally {
  /** How many more model calls `admitStep` has allowed. */
  admitted: number;
  isRefused: boolean;
  /** The provider has asked not to be called before this time, by the wall clock and in real time. */
  notBefore?: { wall: number; elapsed: number };
}

/** The application's cap on steps, and the rules that hold whenever the model is called. */
export class Steps {
  readonly #world: World;
  readonly #machineOf: (sessionId: string) => Machine;
  readonly #trees: Trees;
  readonly #tallies = new Map<string, Tally>();

  constructor(world: World, machineOf: (sessionId: string) => Machine, trees: Trees) {
    this.#world = world;
    this.#machineOf = machineOf;
    this.#trees = trees;
  }

  /** Once it has refused an attempt, it refuses all its steps, as a budget that is spent would. */
  admit = async (_: User, { sessionId, turnId }: StepAdmission, life: Life): Promise<void> => {
    const world = this.#world;
    const { attempt } = this.#machineOf(sessionId).auditor.model;
    const { asker } = this.#trees;
    if (life.over) return;
    if (asker) world.count("seen: child's step put to admitStep");
    else world.checkEqual(turnId, attempt?.turnId, "R7: admitStep is asked about the open turn.");
    const tally = this.tallyOf(asker ? asker.attemptKey : attempt?.key);
    await world.clock.sleep(world.random.pick([0, 5, 60]));
    tally.isRefused ||= world.fault("step refused", 0.06);
    if (tally.isRefused) throw new StetError("rate_limited", "The budget is spent.");
    tally.admitted++;
  };

  tallyOf(attemptKey = ""): Tally {
    const tally = this.#tallies.get(attemptKey) ?? { admitted: 0, isRefused: false };
    this.#tallies.set(attemptKey, tally);
    return tally;
  }

  /** `due` and `erased` name the steers that waited, and the erased messages, when the runner asked for this step. */
  checkCall(turn: Json, prompt: Json[], due: string[], erased: Set<string>): void {
    const world = this.#world;
    const { setup, clock } = world;
    const key = `${turn.id}:${turn.attempt}`;
    const tally = this.tallyOf(key);
    const { auditor, parent } = this.#machineOf(turn.sessionId);
    if (setup.hasAdmitStep) {
      world.check(tally.admitted-- > 0, "R7: a step started that admitStep had not allowed.", key);
      // A remote runner or a child may act on an answer that left before the refusal.
      const isLate = tally.isRefused && setup.runner === "inside" && !parent;
      world.check(!isLate, "R7: a step started after a refusal.", key);
    }
    const { model, view } = auditor;
    if (model.attempt?.key !== key || turn.signal.aborted || !view) return;
    // A session has only the wall clock, which may stand still or go back before it hears of the failure.
    const { wall = 0, elapsed = 0 } = tally.notBefore ?? {};
    const hasWaited = clock.latest >= wall || clock.elapsed >= elapsed;
    world.check(hasWaited, "R4: Retry-After was not honoured.", key);
    if (tally.notBefore) world.count("seen: step retried");
    tally.notBefore = undefined;

    // No steer may come between an approved call and its result.
    const hasCallToRun = view.messages
      .at(-1)
      ?.parts.some((part: Json) => part.state === "approval-responded" && part.approval.approved);
    const overdue = hasCallToRun ? [] : due.filter((id) => model.pendingSteers.includes(id));
    world.checkEqual(overdue, [], "R8: a steer is taken before the next model call.");
    const known = new Set(model.items.map(({ text }) => text));
    const kept = new Set(model.items.flatMap(({ id, text }) => (erased.has(id) ? [] : text)));
    const leaked = textsOf(prompt, "user").filter((text) => known.has(text) && !kept.has(text));
    world.checkEqual(leaked, [], "D1: a step's prompt holds no input that was erased.");
    // After a refusal the prompt may leave an input out, which the checks of M2 cover.
    if (setup.refuses) return;
    const steers = model.items.flatMap((item) =>
      item.kind === "input" && item.steers === turn.id && !model.erased.has(item.id)
        ? item.text
        : [],
    );
    const said = textsOf(prompt, "user").filter((text) => steers.includes(text));
    world.checkEqual(said, steers, "R2, R8: the model gets each steer once, in order.");
    if (steers.length > 0) world.count("seen: steer in a prompt");
  }
}
