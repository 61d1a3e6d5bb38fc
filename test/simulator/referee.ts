import type { Commit, SessionEvent } from "../../src/core/protocol/events.ts";
import type { Effect, Turn } from "../../src/core/protocol/types.ts";
import type { Json } from "../support/caller.ts";
import type { Agent } from "./agent.ts";
import { checkContextChange } from "./check-prompt.ts";
import { checkRows } from "./check-secrets.ts";
import { checkSupport } from "./check-support.ts";
import { CANNOT_APPROVE } from "./check-view.ts";
import type { Machine } from "./machine.ts";
import { LEASE_MS } from "./runner.ts";
import type { Trees } from "./trees.ts";
import type { World } from "./world.ts";

export const RETRIES = 1;

/** Holds each commit of one session against what its agent, tools and runners really did. */
export class Referee {
  readonly #world: World;
  readonly #machine: Machine;
  readonly #agent: Agent;
  readonly #trees: Trees;
  #faultsAtStart = 0;
  #retries = 0;
  /** The steps that the turn has finished since a person last started or continued it. */
  #steps = 0;
  #actedUnasked = false;
  /** R9. A schedule, a result or an approval that expired started the turn. */
  #isUnattended = false;

  constructor(world: World, machine: Machine, agent: Agent, trees: Trees) {
    this.#trees = trees;
    this.#world = world;
    this.#machine = machine;
    this.#agent = agent;
  }

  check = (commit: Commit, command: Json): void => {
    const { events } = commit;
    checkContextChange(this.#world, this.#machine.auditor, commit);
    checkSupport(this.#world, this.#machine.auditor, commit, command);
    const isSplit = events.some(({ type }) => type === "reply-ended");
    for (const event of events) {
      if (event.type === "erased") checkRows(this.#world, this.#machine);
      if (event.type === "turn-started" && !isSplit) this.#started(event.turn, commit, command);
      if (event.type === "turn-ended") this.#ended(event, commit, command);
      if (event.type === "effect") this.#effect(event.effect, command);
      if (event.type === "output") for (const chunk of event.chunks) this.#output(chunk);
    }
    const completes = events.some((event) => "outcome" in event && event.outcome === "completed");
    const abandons = events.some(
      (event) => "effect" in event && event.effect.status === "unknown" && !("partIndex" in event),
    );
    this.#world.check(!(completes && abandons), "E1: a call was recorded that nobody made.");
    const { key = "", earlierText = "", text = "" } = this.#machine.auditor.model.attempt ?? {};
    const isOwn = (this.#agent.written.get(key) ?? "").startsWith(earlierText + text);
    this.#world.check(isOwn, "T5: a draft holds text that is doubled, or not its run's.", text);
  };

  #started({ attempts, inputId }: Turn, { events }: Commit, command: Json): void {
    this.#faultsAtStart = this.#machine.disk.faults;
    if (attempts === 1) [this.#retries, this.#actedUnasked] = [0, false];
    const isRecovery = events.some(({ type }) => type === "recovered");
    if (command?.type === "continue" && !isRecovery)
      [this.#retries, this.#actedUnasked] = [0, false];
    if (attempts === 1 || command?.type === "continue") {
      this.#steps = 0;
      const fired = events.some(
        (event) => event.type === "message" && event.message.id === inputId,
      );
      // A turn that begins with output answers a wait: a result, a decision, or an approval that expired.
      const own = events.slice(events.findIndex(({ type }) => type === "turn-started"));
      const isAnswer = own.some(({ type }) => type === "output");
      const isUndecided = isAnswer && !JSON.stringify(own).includes('"decidedBy":"');
      this.#isUnattended = (fired && inputId.startsWith("firing-")) || isUndecided;
      return;
    }
    if (this.#isUnattended) this.#world.count("seen: unattended turn continued");
    const isWanted =
      this.#world.setup.recovery === "continue" || this.#isUnattended || this.#machine.parent;
    const mayContinue = isWanted && !this.#actedUnasked;
    this.#world.check(mayContinue, "C4, E1: a turn went on by itself.");
    this.#world.check(++this.#retries <= RETRIES, "C4: a turn went on past its budget.");
  }

  #ended(
    { turnId, turn, outcome }: SessionEvent & { type: "turn-ended" },
    { events }: Commit,
    command: Json,
  ): void {
    const world = this.#world;
    const { id, key, earlierText, text } = this.#machine.auditor.model.ended;
    // Once a stop has withdrawn an input, a waiting turn may give way to the next one (O3).
    const givesWay = outcome === "completed" && events[0].type === "dequeued";
    if (command?.type === "stop" && !givesWay) {
      // R8. The turn id that a steer was given leads to the turn that took it.
      const named = this.#machine.auditor.model.takenBy.get(command.turnId) ?? command.turnId;
      world.checkEqual(turnId, named ?? turnId, "T4: a stop ends only the turn it names.");
    }
    if (outcome === "stopped")
      world.check(command || this.#isCancelled(turnId), "T4: a turn stopped with no command.");
    if (outcome === "crashed") world.check(this.#lostRun(id), "C2: a healthy run crashed.", id);
    if (turn.error?.code === "over_budget") {
      const { isRefused } = this.#agent.steps.tallyOf(key);
      world.check(isRefused, "R7: a turn was over budget with no refusal.", key);
    }
    // The steps of children count too, and reach the root a moment later.
    if (turn.error?.code === "step_limit" && this.#trees.delegations.size === 0) {
      world.check(
        this.#steps >= world.setup.maxSteps,
        "R6: a turn met its limit early.",
        this.#steps,
      );
    }
    if (outcome !== "completed") return;
    world.checkEqual(
      earlierText + text,
      this.#agent.written.get(key) ?? "",
      "A completed reply is stored whole.",
    );
  }

  /** Whether a parent above this child's turn no longer waits for it. */
  #isCancelled(turnId: string): boolean {
    return this.#trees
      .chainOf(turnId)
      .some(({ parent, waitId }) => !parent.auditor.view?.waits.some(({ id }) => id === waitId));
  }

  #lostRun(id: string): boolean {
    const { clock } = this.#world;
    const { lostRun, disk, runnerHeardAt, runsInside } = this.#machine;
    if (!runsInside) return runnerHeardAt + LEASE_MS <= clock.now();
    return lostRun === id || disk.faults > this.#faultsAtStart;
  }

  #effect({ id, turnId, status, tool, settledBy, sessionId }: Effect, command: Json): void {
    if (command?.type === "resolve-effect") {
      this.#world.check(settledBy && settledBy !== CANNOT_APPROVE, "E9: who may settle.", command);
    }
    const { happened, waived } = this.#agent;
    this.#actedUnasked ||=
      tool === "outside" && !sessionId && turnId === this.#machine.auditor.model.attempt?.turnId;
    if (waived.has(id) || tool === "outside" || tool === "delegate") return;
    const wrong = happened.has(id) ? "failed" : "done";
    this.#world.check(status !== wrong, `E2: an effect is wrongly ${status}.`, id);
  }

  #output({ type, output }: Json): void {
    const { hasSteps, maxSteps } = this.#world.setup;
    if (type === "start-step" && hasSteps) {
      this.#world.check(this.#steps < maxSteps, "R6: a step started past the limit.");
    }
    if (type === "finish-step") [this.#retries, this.#steps] = [0, this.#steps + 1];
    if (!output?.noted) return;
    const { notes } = this.#machine.auditor.model.state as Json;
    const times = notes.filter((note: string) => note === output.noted).length;
    this.#world.checkEqual(times, 1, "A tool's change of state commits with its result.");
  }
}
