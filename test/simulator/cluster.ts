import { StetError } from "../../src/core/protocol/errors.ts";
import type { SessionOptions } from "../../src/engine/options.ts";
import { type ArchiveSource, fillSession } from "../../src/engine/transfer.ts";
import type { Reply } from "../../src/runners/turn.ts";
import type { Json } from "../support/caller.ts";
import { Agent, STALL_MS } from "./agent.ts";
import { checkPrompt } from "./check-prompt.ts";
import { TreeChecks } from "./check-trees.ts";
import { CANNOT_APPROVE } from "./check-view.ts";
import { AGENT, type Life, Machine, type Neighbours } from "./machine.ts";
import { OWNER } from "./model.ts";
import { Network } from "./network.ts";
import { Receivers, TEAM } from "./receivers.ts";
import { RETRIES, Referee } from "./referee.ts";
import { CLAIM_MS, LEASE_MS, Runner } from "./runner.ts";
import { Trees } from "./trees.ts";
import type { World } from "./world.ts";

/** The server's side of a run: sessions, their agent and runners, and the network to them. */
export class Cluster {
  readonly machines = new Map<string, Machine>();
  /** By token. */
  readonly runners = new Map<string, Runner[]>();
  readonly network: Network;
  readonly trees: Trees;
  readonly treeChecks: TreeChecks;
  readonly agent: Agent;
  readonly receivers: Receivers;
  readonly #world: World;
  readonly #options: SessionOptions<Life>;

  constructor(world: World) {
    this.#world = world;
    this.network = new Network(world, (id) => this.machine(id));
    this.trees = new Trees(world, (id, parent) => this.machine(id, parent));
    this.treeChecks = new TreeChecks(world, this.trees);
    this.agent = new Agent(world, (id) => this.machine(id), this.trees, this.treeChecks);
    this.receivers = new Receivers(world);
    this.#options = this.#chooseOptions();
  }

  machine(id: string, parent?: Machine): Machine {
    const known = this.machines.get(id);
    if (known) return known;
    const world = this.#world;
    const neighbours: Neighbours = {
      writeDirectory: this.receivers.writeDirectory,
      dispatch: (_, dispatch) => this.network.request(async () => this.#dispatched(dispatch)),
      fillSession: (source) => this.#fillSession(machine, source),
      tell: (to, message) => this.trees.tell(machine, to, message),
    };
    const machine = new Machine(world, id, this.#options, neighbours, parent);
    const referee = new Referee(world, machine, this.agent, this.trees);
    machine.auditor.onCommit = (commit, command) => {
      this.trees.follow(machine, commit);
      referee.check(commit, command);
      this.treeChecks.checkCommit(machine, commit, command);
      if (!parent) this.receivers.expectEvents(id, commit);
    };
    machine.onAnswer = (given) => this.treeChecks.answered(machine, given);
    this.machines.set(id, machine);
    return machine;
  }

  get liveRunners(): Runner[] {
    return [...this.runners.values()].flat().filter(({ life }) => !life.over);
  }

  /** The sessions below this root that have a turn open. */
  busyChildrenOf(root: Machine): Machine[] {
    return [...this.machines.values()].filter(
      (machine) =>
        machine.parent &&
        machine.root === root &&
        machine.auditor.view &&
        machine.auditor.model.attempt,
    );
  }

  release(): void {
    for (const { disk } of this.machines.values()) disk.database.release();
    this.receivers.release();
  }

  #chooseOptions(): SessionOptions<Life> {
    const world = this.#world;
    const { setup, random } = world;
    const { snapshotBytes, contextTokens } = setup;
    const reply: Reply<Life> = (turn) => {
      checkPrompt(world, this.machine(turn.sessionId).auditor, turn);
      return this.agent.reply(turn);
    };
    const url = "http://runner.invalid";
    const runners = {
      dispatchUrl: url,
      apiUrl: url,
      secret: "s",
      leaseMs: LEASE_MS,
      claimMs: CLAIM_MS,
    };
    const admit = async () => {
      await world.clock.sleep(random.between(0, 60));
      if (world.fault("admission refused", 0.05)) throw new StetError("rate_limited", "Later.", 1);
    };
    return {
      ...(setup.runner === "inside" ? { reply } : { runners }),
      agents: { [AGENT]: { reply, initialState: { notes: [] } } },
      initialState: { notes: [] },
      recovery: setup.recovery,
      snapshotEvery: setup.snapshotEvery,
      contextTokens,
      limits: {
        snapshotBytes,
        stallMs: STALL_MS,
        queuedInputs: 4,
        retries: RETRIES,
        children: setup.children,
        depth: 2,
        steps: setup.maxSteps,
        retryMs: setup.retryMs,
        unattendedRetryMs: 60_000,
      },
      canApprove: (user) => user.id !== CANNOT_APPROVE,
      admit: setup.hasAdmit ? admit : undefined,
      admitStep: setup.hasAdmitStep ? this.agent.steps.admit : undefined,
      onTurnEnd: setup.hasTurnEndHook ? this.receivers.onTurnEnd : undefined,
      onEvent: setup.hasEventHook ? this.receivers.onEvent : undefined,
      teams: setup.hasTeams ? ({ id }) => ({ team: TEAM, operator: id === OWNER }) : undefined,
      approvalTimeoutMs: setup.approvalTimeoutMs,
      retentionMs: setup.retentionMs,
      directory: setup.hasDirectory ? () => undefined as never : undefined,
    };
  }

  /** A dispatch that is repeated may start a second runner, which must then lose the claim. */
  #dispatched(dispatch: Json): void {
    const world = this.#world;
    const rivals = this.runners.get(dispatch.token) ?? [];
    const isServed = rivals.some(({ life }) => !life.over);
    if (!isServed || world.fault("second runner", 0.2)) {
      const runner = new Runner(world, this.network, this.machine(dispatch.sessionId), dispatch);
      this.runners.set(dispatch.token, [...rivals, runner]);
      void runner.serve((turn) => this.agent.reply(turn as never));
    }
  }

  /** S6. Pages travel slowly enough for either side to die midway. */
  #fillSession(parent: Machine, source: ArchiveSource) {
    const world = this.#world;
    const child = this.machine(source.sessionId);
    const snapshotId = source.origin.split(":").at(-1) as string;
    const unknown = [...parent.auditor.model.effects.values()].filter(
      ({ status }) => status === "unknown",
    );
    let isFirst = true;
    const nextPage: ArchiveSource["nextPage"] = async (limits) => {
      // What an earlier try left is thrown away.
      if (isFirst && !child.auditor.view) child.auditor.model.effects.clear();
      isFirst = false;
      await world.clock.sleep(world.random.between(1, 40));
      if (world.fault("crash in mid-fork", 0.05 * world.setup.crashes)) child.crash();
      const { model } = child.auditor;
      if (!child.auditor.view) model.inherit(parent.auditor.model, snapshotId);
      const page = await source.nextPage(limits);
      for (const item of child.auditor.view ? [] : (page ?? [])) {
        if (item.kind === "effects") {
          const { effect } = item.value.record;
          model.effects.set(effect.id, effect);
          model.knowers.set(effect.id, new Set(parent.auditor.model.knowers.get(effect.id)));
        }
        for (const { id } of item.kind === "end" ? unknown : []) {
          const isOpen = parent.auditor.model.effects.get(id)?.status === "unknown";
          world.check(!isOpen || model.effects.has(id), "E6: a fork has each unknown effect.", id);
        }
      }
      return JSON.parse(JSON.stringify(page));
    };
    return child.enter((engine) => fillSession(engine, { ...source, nextPage }));
  }
}
