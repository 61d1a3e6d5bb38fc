import { StetError } from "../../src/core/protocol/errors.ts";
import type { View } from "../../src/core/protocol/types.ts";
import type { Json } from "../support/caller.ts";
import { FOR_THE_OWNER } from "./auditor.ts";
import type { Cluster } from "./cluster.ts";
import { chooseCommand, sharesOf } from "./commands.ts";
import type { Machine } from "./machine.ts";
import { CUSTOMER, OWNER } from "./model.ts";
import { USERS } from "./receivers.ts";
import { Tab } from "./tab.ts";
import type { World } from "./world.ts";

/** The users' side of a run. They work on one session at a time, through tabs or by request. */
export class People {
  readonly tabs: Tab[] = [];
  focus: Machine;
  /** The ids of commands that are neither answered nor refused. */
  readonly unanswered = new Set<string>();
  readonly #world: World;
  readonly #cluster: Cluster;

  constructor(world: World, cluster: Cluster) {
    this.#world = world;
    this.#cluster = cluster;
    this.focus = this.#create();
    cluster.trees.interrupt = (root) => this.#interrupt(root);
  }

  /** Opens a tab, in place of a closed one or as a reload. */
  reload(): void {
    const { random, setup } = this.#world;
    const { focus, tabs } = this;
    if (!focus.auditor.view) return;
    const members = USERS.filter((user) => focus.auditor.model.roles.get(user));
    const share = random.chance(0.3) ? random.pick(sharesOf(focus))?.token : undefined;
    const spare = tabs.findIndex((tab) => tab.isClosed || tab.machine !== focus);
    const full = tabs.length >= setup.tabs;
    const index = !full ? tabs.length : spare >= 0 ? spare : random.between(0, tabs.length - 1);
    tabs[index]?.session.close();
    tabs[index] = new Tab(this.#world, this.#cluster.network, focus, share ?? random.pick(members));
  }

  /** Whether a turn, an answer or a frame is on its way. */
  get areWaiting(): boolean {
    const { view } = this.focus.auditor;
    const lags = ({ machine, session: { current } }: Tab) =>
      machine === this.focus && current.connection === "live" && current.view?.seq !== view?.seq;
    const isRunning =
      view?.status === "running" || this.#cluster.busyChildrenOf(this.focus).length > 0;
    return isRunning || this.unanswered.size > 0 || this.tabs.some(lags);
  }

  get needTab(): boolean {
    const open = this.tabs.filter((tab) => !tab.isClosed && tab.machine === this.focus);
    return open.length < this.#world.setup.tabs;
  }

  scrollBack(): void {
    void this.#world.random.pick(this.tabs)?.scrollBack();
  }

  command(): void {
    const world = this.#world;
    const { random } = world;
    if (this.focus.auditor.deleted) this.focus = this.#create();
    const { focus } = this;
    const { view } = focus.auditor;
    if (!view) return;
    const tab = random.pick(this.tabs);
    const seen = tab?.machine === focus && !tab.isClosed && tab.session.current.view;
    const command = chooseCommand(world, this.#cluster, focus, seen || view);
    const isForStaff = FOR_THE_OWNER.test(command.type) || command.type === "approve";
    const needsOwner = isForStaff && random.chance(0.8);
    const mayUseTab = seen && (tab.who === OWNER || !needsOwner);
    if (mayUseTab && random.chance(0.7)) this.#await(command, tab.session.command(command));
    else this.give(focus, command, needsOwner ? OWNER : this.#someone());
  }

  /** G6. Mostly one of the few commands that a child takes. */
  commandChild(): void {
    const world = this.#world;
    const child = world.random.pick(this.#cluster.busyChildrenOf(this.focus));
    const id = world.newId("c");
    const command = world.random.pick([
      { type: "send", id, text: `say-${id}`, whenBusy: "steer" },
      { type: "stop", id },
      chooseCommand(world, this.#cluster, child, child.auditor.view as View),
    ]);
    this.give(child, command, this.#someone());
  }

  #interrupt(root: Machine): void {
    const { random, newId } = this.#world;
    const [snapshotId] = root.auditor.model.snapshots.keys();
    const command = random.pick([
      { type: "stop" },
      { type: "revert", snapshotId },
      { type: "delete" },
    ]);
    this.give(root, { ...command, id: newId("c") });
  }

  #someone(): string {
    const { random, setup } = this.#world;
    if (setup.hasTeams && random.chance(0.5)) return CUSTOMER;
    return random.chance(0.8) ? OWNER : random.pick(USERS);
  }

  /** Gives a command by request, under the same id until it is answered. */
  give(machine: Machine, command: Json, userId = OWNER): void {
    const serve = () =>
      machine.enter((engine) => engine.command(machine.id, { user: { id: userId } }, command));
    this.#await(command, this.#cluster.network.insist(serve));
  }

  /** S4. With nothing in between, a dry run and the revert after it give one receipt. */
  async rehearseRevert(): Promise<void> {
    const world = this.#world;
    const machine = this.focus;
    const { auditor, id } = machine;
    const snapshotId = world.random.pick([...auditor.model.snapshots.keys()]);
    const revert = (fields: object) =>
      machine.enter((engine) =>
        engine.command(id, { user: { id: OWNER } }, { type: "revert", snapshotId, ...fields }),
      );
    try {
      const { seq } = auditor;
      const rehearsed = await revert({ id: world.newId("c"), dryRun: true });
      const real = await revert({ id: world.newId("c"), ifSeq: seq });
      if (auditor.seq !== seq + 1) return;
      world.checkEqual(rehearsed, real, "S4: a dry run gives the same receipt.");
      world.count("seen: dry run matched");
    } catch {
      // A refusal or a fault leaves nothing to compare.
    }
  }

  #create(): Machine {
    const { newId, setup } = this.#world;
    const machine = this.#cluster.machine(newId("session"));
    if (setup.hasTeams)
      machine.auditor.model.roles.set(OWNER, "operator").set(CUSTOMER, "customer");
    this.give(machine, { type: "create", id: newId("c") }, setup.hasTeams ? CUSTOMER : OWNER);
    return machine;
  }

  #await(command: Json, answer: Promise<Json>): void {
    const world = this.#world;
    const key = `${command.type} ${command.id}`;
    this.unanswered.add(key);
    answer
      .then(
        (result) => this.#answered(command, result),
        (error) => world.check(error instanceof StetError, "A refusal has a code.", `${error}`),
      )
      .finally(() => this.unanswered.delete(key));
  }

  #answered({ type }: Json, result: Json): void {
    const { random, newId, healed } = this.#world;
    if (healed || (type !== "fork" && type !== "create")) return;
    const machine = this.#cluster.machine(result.id);
    if (type === "fork" && random.chance(0.5)) this.focus = machine;
    for (const userId of ["bob", "cy"].filter(() => random.chance(0.5))) {
      this.give(machine, { type: "set-member", id: newId("c"), userId, role: "writer" });
    }
  }
}
