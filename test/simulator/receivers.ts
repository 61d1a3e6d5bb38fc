import { Fault } from "../../src/core/protocol/errors.ts";
import type { TurnEnding } from "../../src/core/protocol/types.ts";
import type { Platform } from "../../src/engine/platform.ts";
import { DirectoryTable } from "../../src/storage/directory-table.ts";
import { Database } from "./database.ts";
import type { Machine } from "./machine.ts";
import { INJECTED, type World } from "./world.ts";

export const USERS = ["ann", "bob", "cy"];

/** The receivers of sessions' jobs: each user's directory, and `onTurnEnd`. Both are flaky. */
export class Receivers {
  readonly #world: World;
  readonly #endings = new Set<string>();
  readonly #directories = new Map<string, { database: Database; listing: DirectoryTable }>();

  constructor(world: World) {
    this.#world = world;
    for (const user of world.setup.hasDirectory ? USERS : []) {
      const database = Database.open("directory", world.setup.freshDatabase);
      this.#directories.set(user, { database, listing: new DirectoryTable(database) });
    }
  }

  writeDirectory: Platform["writeDirectory"] = ({ userId, sessionId, number, summary }) =>
    this.#deliver("directory", () => {
      const isNews = this.#directories.get(userId)?.listing.record(sessionId, number, summary);
      if (!isNews) this.#world.count("seen: stale job ignored");
    });

  onTurnEnd = ({ turn }: TurnEnding) =>
    this.#deliver("onTurnEnd", () => this.#endings.add(`${turn.id}:${turn.attempts}`));

  /** For when the session's jobs are done. */
  check({ id, auditor: { view, model } }: Machine): void {
    const world = this.#world;
    for (const ending of world.setup.hasTurnEndHook ? model.endings : []) {
      world.check(this.#endings.has(ending), "onTurnEnd hears of every ending.", ending);
    }
    for (const [user, { listing }] of this.#directories) {
      const line = listing.page(undefined, 100).sessions.find((session) => session.id === id);
      const role = model.roles.get(user);
      world.checkEqual(
        line && [line.title, line.status, line.role],
        view && role ? [view.title, view.status, role] : undefined,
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
