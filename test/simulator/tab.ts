import { createClient } from "../../src/client/client.ts";
import type { LiveSession } from "../../src/client/live-session.ts";
import type { View } from "../../src/core/protocol/types.ts";
import { checkView } from "./check-view.ts";
import type { Machine } from "./machine.ts";
import type { Network } from "./network.ts";
import type { World } from "./world.ts";

/** The real client, open on one session. `who` is a user's id or a share token. */
export class Tab {
  readonly who: string;
  readonly machine: Machine;
  readonly session: LiveSession;
  readonly #world: World;
  #checked: View | null = null;
  /** An older page is read over HTTP, so it may show a revert that the socket has yet to bring. */
  #pagedAtSeq = 0;

  constructor(world: World, network: Network, machine: Machine, who: string) {
    this.#world = world;
    this.who = who;
    this.machine = machine;
    const { clock, random, setup } = world;
    const expires = () => setup.tokensExpire && !world.healed && !who.includes("_");
    this.session = createClient({
      url: "http://stet.invalid",
      token: () => (expires() ? `${who}~${Math.ceil(clock.now() / 1000) + 4}` : who),
      fetch: network.fetch,
      WebSocket: network.WebSocket,
      random: random.next,
    }).session(machine.id);
  }

  get isClosed(): boolean {
    return this.session.current.connection === "closed";
  }

  /** Whether it shows all that there is, or has been told that it never will. */
  get isSettled(): boolean {
    const { view, pending, connection } = this.session.current;
    const isCurrent = connection === "live" && view?.seq === this.machine.auditor.view?.seq;
    return this.isClosed || (isCurrent && pending.every(({ error }) => error));
  }

  async scrollBack(): Promise<void> {
    if (!this.session.current.view?.hasMore) return;
    await this.session.loadOlder().then(
      () => this.#world.count("seen: older page loaded"),
      () => {},
    );
    this.#pagedAtSeq = this.machine.auditor.seq;
  }

  check(): void {
    const { view } = this.session.current;
    if (!view || view === this.#checked || view.seq < this.#pagedAtSeq) return;
    const world = this.#world;
    const moment = this.machine.auditor.moments[view.seq];
    world.check(moment, "Promise 1: a client saw what is not stored.", view.seq);
    world.check(view.seq >= (this.#checked?.seq ?? 0), "Promise 1: a client's view went back.");
    if (moment) checkView(world, `the tab of ${this.who}`, view, moment, this.who);
    this.#checked = view;
  }
}
