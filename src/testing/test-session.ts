import { setImmediate, setTimeout } from "node:timers/promises";
import type { UIMessage } from "ai";
import { ask } from "../core/commands/ask.ts";
import type { Command, SessionCalls } from "../core/commands/table.ts";
import type { LogLine } from "../core/protocol/events.ts";
import { copyJson } from "../core/protocol/json.ts";
import type { TurnAnswer, User, View } from "../core/protocol/types.ts";
import { type Configuration, configure } from "../engine/configuration.ts";
import { HeavyWork } from "../engine/heavy-work.ts";
import { checkSessionOptions, type SessionDefinition } from "../engine/options.ts";
import { ManualClock } from "./manual-clock.ts";
import { TestObject, type TestWorld } from "./test-object.ts";

/** A reply or a hook that does nothing for this long, in real time, is taken to be waiting. */
const QUIET_MS = 100;
const UNTIL_MS = 4_000;

export interface TestOptions<Env = unknown> {
  env?: Env;
  /** The session's owner. `{ id: "user" }` by default. */
  user?: User;
  /** `"test"` by default. */
  sessionId?: string;
  /** Where the clock starts, in milliseconds. The real time by default. */
  now?: number;
}

/** A session on the real engine, in this process. Its clock moves only when you move it. */
export interface TestSession<State = unknown, M extends UIMessage = UIMessage>
  extends SessionCalls<State, M> {
  /** As on a handle. It moves the clock while it waits. */
  ask(input: string | Omit<Command<"send">, "type">): Promise<TurnAnswer<M>>;
  /** The session as another user. */
  as(user: User): TestSession<State, M>;
  /** Another session in the same world, such as a fork. It is not created for you. */
  other(sessionId: string): TestSession<State, M>;
  /**
   * Loses all that is not stored. Code that was running can no longer reach the session. With
   * `downMs`, that long then passes in which nothing runs, as in an outage.
   */
  crash(options?: { downMs?: number }): Promise<void>;
  /** Moves the clock, and lets replies, timers, the alarm and jobs run meanwhile. */
  advance(ms: number): Promise<void>;
  /** Moves the clock until a view passes the test, and returns that view. It throws after 4 s. */
  until(test: (view: View<State, M>) => unknown): Promise<View<State, M>>;
  now(): number;
  /** What would have been logged. */
  readonly logs: LogLine[];
}

/** Creates a session from the options that `defineSession` takes. */
export async function testSession<Env = unknown, State = unknown, M extends UIMessage = UIMessage>(
  definition: SessionDefinition<Env, State, M>,
  {
    env = {} as Env,
    user = { id: "user" },
    sessionId = "test",
    now = Date.now(),
  }: TestOptions<Env> = {},
): Promise<TestSession<State, M>> {
  if (typeof definition !== "function") checkSessionOptions(definition);
  const world = new World(new ManualClock(now), () => configure(definition, env));
  const session = sessionIn<State, M>(world, sessionId, user);
  await session.command({ type: "create" });
  return session;
}

export function sessionIn<State, M extends UIMessage>(
  world: World,
  sessionId: string,
  user: User,
): TestSession<State, M> {
  const object = world.objectOf(sessionId);
  const caller = { user: copyJson(user) };
  const session: TestSession<State, M> = {
    command: (command) =>
      world.during(
        object.enter((engine) => engine.command(sessionId, caller, copyJson(command))),
      ) as never,
    query: (query) => object.enter((engine) => engine.query(caller, copyJson(query))) as never,
    async ask(input) {
      const answer = ask<State, M>(session, input);
      const done = answer.then(
        () => true,
        () => true,
      );
      while (!(await Promise.race([done, setImmediate(false)]))) await world.advance(QUIET_MS);
      return answer;
    },
    as: (other) => sessionIn(world, sessionId, other),
    other: (id) => sessionIn(world, id, user),
    async crash({ downMs = 0 } = {}) {
      object.crash();
      world.clock.elapsed += downMs;
    },
    advance: (ms) => world.advance(ms),
    async until(test) {
      for (const end = performance.now() + UNTIL_MS; ; await world.advance(QUIET_MS)) {
        const view = await session.query({ type: "view" });
        if (test(view)) return view;
        if (performance.now() > end)
          throw new Error(`No view passed the test. The session is ${view.status}.`);
      }
    },
    now: () => world.clock.now(),
    logs: world.logs,
  };
  return session;
}

/** The sessions of one test, and their clock. */
export class World implements TestWorld {
  readonly clock: ManualClock;
  readonly configure: () => Configuration;
  readonly logs: LogLine[] = [];
  readonly heavyWork = new HeavyWork();
  readonly #objects = new Map<string, TestObject>();
  #activeAt = 0;

  constructor(clock: ManualClock, configure: () => Configuration) {
    this.clock = clock;
    this.configure = configure;
  }

  readonly log = (line: LogLine): void => void this.logs.push(line);

  readonly noteActivity = (): void => {
    this.#activeAt = performance.now();
  };

  readonly objectOf = (sessionId: string): TestObject => {
    const object = this.#objects.get(sessionId) ?? new TestObject(this);
    this.#objects.set(sessionId, object);
    return object;
  };

  /** A command may wait for a timer that is due at once, as a stop does for the run's last output. */
  async during<T>(answer: Promise<T>): Promise<T> {
    const done = answer.then(
      () => true,
      () => true,
    );
    while (!(await Promise.race([done, setImmediate(false)]))) this.clock.tick(0);
    return answer;
  }

  async advance(ms: number): Promise<void> {
    const end = this.clock.elapsed + ms;
    this.noteActivity();
    do await this.#settle();
    while (this.clock.tick(end - this.clock.elapsed));
  }

  /** The application's own code runs in real time, so the clock stands still while it is busy. */
  async #settle(): Promise<void> {
    await setImmediate();
    for (let passes = 0; this.clock.nextInMs > 0 && this.#isBusy; passes++) {
      await (passes < 10 ? setImmediate() : setTimeout(1));
    }
  }

  get #isBusy(): boolean {
    const isRecent = performance.now() - this.#activeAt < QUIET_MS;
    return isRecent && [...this.#objects.values()].some(({ isBusy }) => isBusy);
  }
}
