import { Fault } from "../../src/core/protocol/errors.ts";
import type { Report } from "../../src/core/protocol/reports.ts";
import type { Dispatch } from "../../src/runners/dispatch.ts";
import { Run } from "../../src/runners/run.ts";
import type { Reply } from "../../src/runners/turn.ts";
import type { Json } from "../support/caller.ts";
import { checkPrompt } from "./check-prompt.ts";
import type { Life, Machine } from "./machine.ts";
import type { Network } from "./network.ts";
import { INJECTED, type World } from "./world.ts";

export const LEASE_MS = 1_800;
export const CLAIM_MS = 5_000;

/** A runner process outside the object. It plays the real `Run`, and repeats unanswered reports. */
export class Runner {
  readonly life: Life = { over: false };
  readonly #world: World;
  readonly #network: Network;
  readonly #machine: Machine;
  readonly #token: string;
  #pausedUntil = 0;

  constructor(world: World, network: Network, machine: Machine, { token }: Dispatch) {
    this.#world = world;
    this.#network = network;
    this.#machine = machine;
    this.#token = token;
  }

  kill(): void {
    this.life.over = true;
  }

  pause(ms: number): void {
    this.#pausedUntil = this.#world.clock.elapsed + ms;
  }

  async serve(reply: Reply): Promise<void> {
    const { setup, newId } = this.#world;
    const resident = setup.runner === "resident";
    const claim = { type: "claim", runnerId: newId("runner"), resident, waitMs: 1_000 } as const;
    try {
      do {
        const work = await this.#report(claim);
        if (work) await this.#play(reply, work);
      } while (resident);
    } catch {
      // A refused claim ends the process.
    }
    this.life.over = true;
  }

  async #play(reply: Reply, work: Json): Promise<void> {
    const { clock } = this.#world;
    const { epoch } = work;
    const run = new Run(epoch, {
      report: (report) => this.#report(report),
      intervalMs: () => 100,
      clock,
      log: this.#machine.log,
    });
    let playing = true;
    const beat = () => {
      if (!playing) return;
      this.#report({ type: "heartbeat", epoch }).then(
        () => clock.setTimer(LEASE_MS / 3, beat),
        () => run.abort(),
      );
    };
    clock.setTimer(LEASE_MS / 3, beat);
    await run.play(reply, () => work, this.life);
    playing = false;
  }

  async #report(report: Report): Promise<Json> {
    const world = this.#world;
    const machine = this.#machine;
    const pausedMs = this.#pausedUntil - world.clock.elapsed;
    if (pausedMs > 0) await world.clock.sleep(pausedMs);
    const text = JSON.stringify(report);
    const serve = () =>
      machine.enter(async (engine) => {
        world.trace?.(`${machine.id} hears ${text}`);
        const arrivedAt = world.clock.now();
        const context = machine.auditor.view?.context;
        const answer: Json = await engine.report(this.#token, JSON.parse(text)).catch((error) => {
          if (error.code) world.count(`refusal: ${error.code}`);
          throw error;
        });
        // A late result renews no lease.
        if (report.type !== "result")
          machine.runnerHeardAt = Math.min(arrivedAt, world.clock.now());
        world.count(`report: ${report.type}`);
        // A summary may be stored while `admitStep` is asked about a prompt that is already built.
        const mayBeOlder = world.setup.hasAdmitStep && context !== machine.auditor.view?.context;
        if (answer?.prompt && !mayBeOlder) checkPrompt(world, machine.auditor, answer);
        if (world.fault("answer lost", world.setup.networkFaultRate * 4)) throw new Fault(INJECTED);
        return answer;
      });
    return this.#network.insist(serve, this.life);
  }
}
