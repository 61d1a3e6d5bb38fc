import { Fault } from "../../src/core/protocol/errors.ts";
import type { Commit } from "../../src/core/protocol/events.ts";
import type { HookEvent, TurnEnding } from "../../src/core/protocol/types.ts";
import type { Platform } from "../../src/engine/platform.ts";
import { DirectoryTable } from "../../src/storage/directory-table.ts";
import { Database } from "./database.ts";
import type { Machine } from "./machine.ts";
import { CUSTOMER } from "./model.ts";
import { INJECTED, type World } from "./world.ts";

export const USERS = ["ann", "bob", "cy", "dee"];
export const TEAM = "acme";

const HOOK_EVENTS: Record<string, HookEvent["type"]> = {
  message: "message.created",
  "turn-ended": "turn.ended",
  "approval-requested": "approval.requested",
  "recovery-needed": "session.crashed",
  reverted: "session.reverted",
  feedback: "feedback.given",
};

/** The receivers of sessions' jobs: the lists, `onTurnEnd` and `onEvent`. All are flaky. */
export class Receivers {
  readonly #world: World;
  readonly #endings = new Set<string>();
  readonly #events = new Map<string, HookEvent>();
  readonly #owedEvents: Pick<HookEvent, "sessionId" | "seq" | "type">[] = [];
  readonly #directories = new Map<string, { database: Database; listing: DirectoryTable }>();

  constructor(world: World) {
    this.#world = world;
    for (const user of world.setup.hasDirectory ? [...USERS, TEAM] : []) {
      const database = Database.open("directory", world.setup.freshDatabase);
      this.#directories.set(user, { database, listing: new DirectoryTable(database) });
    }
  }

  writeDirectory: Platform["writeDirectory"] = ({ userId, team, sessionId, number, summary }) =>
    this.#deliver("directory", () => {
      const list = this.#directories.get(team ?? userId);
      const isNews = list?.listing.record(sessionId, number, summary);
      if (!isNews) this.#world.count("seen: stale job ignored");
    });

  onTurnEnd = ({ turn }: TurnEnding) =>
    this.#deliver("onTurnEnd", () => this.#endings.add(`${turn.id}:${turn.attempts}`));

  onEvent = (event: HookEvent) =>
    this.#deliver("onEvent", () => {
      const world = this.#world;
      // A child may tell the root of a cancelled wait twice, and so at two times.
      const when = event.type === "wait.cancelled" && { seq: event.seq, at: event.at };
      const first = { ...(this.#events.get(event.id) ?? event), ...when };
      world.checkEqual(event, first, "J3: an id names one event.");
      world.check(!/say-|w\d+ /.test(JSON.stringify(event)), "J3: an event has text.", event);
      this.#events.set(event.id, event);
    });

  expectEvents(sessionId: string, { seq, events }: Commit): void {
    for (const event of this.#world.setup.hasEventHook ? events : []) {
      const type = HOOK_EVENTS[event.type];
      // The turn of a decision shows the request again, already answered.
      const isReplay = type === "approval.requested" && events.some((one) => "turn" in one);
      if (type && !isReplay) this.#owedEvents.push({ sessionId, seq, type });
    }
  }

  /** For when the session's jobs are done. */
  check({ id, auditor: { view, model } }: Machine): void {
    const world = this.#world;
    for (const ending of world.setup.hasTurnEndHook ? model.endings : []) {
      world.check(this.#endings.has(ending), "onTurnEnd hears of every ending.", ending);
    }
    const heard = [...this.#events.values()].filter(({ sessionId }) => sessionId === id);
    for (const owed of this.#owedEvents.filter(({ sessionId }) => sessionId === id)) {
      const isHeard = heard.some(({ seq, type }) => seq === owed.seq && type === owed.type);
      world.check(isHeard, "J3: an event never arrived.", owed);
    }
    for (const [user, { listing }] of this.#directories) {
      const line = listing.page(undefined, 100).sessions.find((session) => session.id === id);
      const own = model.roles.get(user);
      const teamRole = world.setup.hasTeams ? "operator" : undefined;
      const role = user === TEAM ? teamRole : own === "operator" ? undefined : own;
      const listedRole = role === "customer" && user !== CUSTOMER ? "writer" : role;
      const { outsideTitle = view?.title } = user === TEAM ? {} : model;
      world.checkEqual(
        line && [line.title, line.status, line.role],
        view && role ? [outsideTitle, view.status, listedRole] : undefined,
        `The directory of ${user} agrees with ${id}.`,
      );
    }
  }

  release(): void {
    for (const { database } of this.#directories.values()) database.release();
  }

  async #deliver(to: string, arrive: () => void): Promise<void> {
    const world = this.#world;
    await world.clock.sleep(world.random.pick([5, 5, 50, 700]));
    if (world.fault(`${to} fails`, 0.15)) throw new Fault(`${INJECTED}: ${to} is down`);
    if (world.fault(`${to} hangs`, 0.03)) await new Promise(() => {});
    arrive();
    if (world.fault(`${to} fails`, 0.05)) throw new Fault(`${INJECTED}: the answer was lost`);
  }
}
