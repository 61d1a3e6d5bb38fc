import "./small-limits.ts";
import { checkFiles } from "./check-files.ts";
import { checkRows } from "./check-secrets.ts";
import { microtasks } from "./clock.ts";
import { Cluster } from "./cluster.ts";
import { FAULTS, faultWeights } from "./faults.ts";
import type { Machine } from "./machine.ts";
import { People } from "./people.ts";
import { type Counts, World } from "./world.ts";

/** How long a healed world may take to come to rest. A letter's retry can be this far away. */
const REST_MS = 4_000_000;

/** One seed: some steps with faults, each followed by the checks, and then a calm ending. */
export class Simulation {
  readonly world: World;
  readonly #cluster: Cluster;
  readonly #people: People;

  constructor(seed: number, counts: Counts, print?: (line: string) => void) {
    this.world = new World(seed, counts, print);
    this.world.trace?.(JSON.stringify(this.world.setup));
    this.#cluster = new Cluster(this.world);
    this.#people = new People(this.world, this.#cluster);
  }

  /** Afterwards, `world.failure` holds the first broken promise, if any. */
  async run(steps: number): Promise<void> {
    const { world } = this;
    try {
      for (let step = 1; step <= steps && !world.failure; step++) {
        this.#act();
        await microtasks();
        // A child's step takes several calls between objects, so time moves on faster while one is at work.
        for (
          let left = this.#cluster.busyChildrenOf(this.#people.focus).length > 0 ? 2 : 0;
          left > 0;
          left--
        ) {
          world.clock.tick(20);
          await microtasks();
        }
        this.#check();
      }
      if (!world.failure) await this.#converge();
    } catch (error) {
      world.check(false, (error as Error).stack ?? `${error}`);
    }
    this.#cluster.release();
  }

  /** A step is what a person does, a fault, or the next timer or arrival. */
  #act(): void {
    const { world } = this;
    const { random, clock, setup } = world;
    const people = this.#people;
    const children = this.#cluster.busyChildrenOf(people.focus);
    const target = children.length > 0 && random.chance(0.5) ? random.pick(children) : people.focus;
    const faults = faultWeights(world, target);
    const action = random.weighted({
      wait: 100,
      command: people.areWaiting ? setup.impatience : 100,
      commandChild: children.length > 0 ? 1 : 0,
      rehearseRevert: 0.2,
      reload: people.needTab ? 15 : 0.4,
      scrollBack: 1,
      fault: Object.values(faults).reduce((sum, weight) => sum + weight) / 2,
    });
    if (action === "fault") FAULTS[random.weighted(faults)](world, target, this.#cluster);
    else if (action !== "wait") void people[action]();
    else clock.tick(500);
  }

  #check(): void {
    for (const machine of this.#cluster.machines.values()) machine.check();
    for (const tab of this.#people.tabs) tab.check();
  }

  /** With no more faults, everything must finish, everyone must agree, and every object sleep. */
  async #converge(): Promise<void> {
    const { world } = this;
    const people = this.#people;
    const machines = () => [...this.#cluster.machines.values()];
    world.healed = true;
    world.trace?.("healed");
    for (const { disk } of machines()) disk.repair();

    await this.#until(
      "Every command is answered, every turn ends and every tab catches up.",
      () => {
        if (people.unanswered.size > 0) return false;
        const idle = machines().map((machine) => this.#nudge(machine));
        return !idle.includes(false) && people.tabs.every((tab) => tab.isSettled);
      },
    );
    for (const tab of people.tabs) tab.session.close();
    await this.#until("C1: every object comes to rest with no alarm.", () => {
      for (const runner of this.#cluster.liveRunners) runner.kill();
      return machines().every(({ alarmAt }) => alarmAt === null);
    });
    for (const machine of machines()) {
      machine.check(true);
      checkRows(world, machine);
      checkFiles(world, machine);
      if (machine.parent) await this.#cluster.treeChecks.checkAtRest(machine);
      else this.#cluster.receivers.check(machine);
      const running = [...machine.auditor.model.effects.values()].filter(
        ({ status }) => status === "running" && !machine.auditor.deleted,
      );
      world.checkEqual(running, [], "E2: no effect is left running.");
      // A child that is stopped drops the results that it had yet to read.
      const owed =
        machine.auditor.deleted || machine.parent ? [] : [...machine.auditor.model.owedResults];
      world.checkEqual(owed, [], "W3: the model gets each result from the background.");
    }
  }

  /** Does what only a person can, and returns whether the session is at rest. */
  #nudge(machine: Machine): boolean {
    const { view } = machine.auditor;
    if (!view) return true;
    const { status, hold, approvals, schedules, waits } = view;
    // Jobs and children must come to an end by themselves.
    if (machine.parent) return !machine.auditor.model.attempt;
    const needsStop = status === "waiting" && waits.every(({ background }) => background);
    const type = status === "crashed" ? "keep" : needsStop ? "stop" : hold && "handback";
    const commands = [
      ...(type ? [{ type }] : []),
      ...approvals.flatMap(({ id, parked }) =>
        parked ? { type: "approve", approvalId: id, approved: true } : [],
      ),
      ...schedules.flatMap(({ id, cron }) => (cron ? { type: "unschedule", scheduleId: id } : [])),
    ];
    for (const command of commands) {
      this.#people.give(machine, { ...command, id: this.world.newId("c") });
    }
    return status === "idle" && commands.length + schedules.length + waits.length === 0;
  }

  async #until(promise: string, holds: () => boolean): Promise<void> {
    const { world } = this;
    const start = world.clock.elapsed;
    while (!world.failure && !holds()) {
      const waitedMs = world.clock.elapsed - start;
      const statuses = [...this.#cluster.machines.values()].map(
        (each) => each.auditor.view?.status,
      );
      world.check(waitedMs < REST_MS, promise, statuses, [...this.#people.unanswered]);
      const end = world.clock.elapsed + Math.max(200, waitedMs >> 2);
      do await microtasks();
      while (world.clock.tick(end - world.clock.elapsed));
      this.#check();
    }
  }
}
