import { Fault, StetError } from "../../src/core/protocol/errors.ts";
import type { LogLine } from "../../src/core/protocol/events.ts";
import type { Caller } from "../../src/core/session/access.ts";
import { configure } from "../../src/engine/configuration.ts";
import { Engine } from "../../src/engine/engine.ts";
import { HeavyWork } from "../../src/engine/heavy-work.ts";
import type { SessionOptions } from "../../src/engine/options.ts";
import type { Platform } from "../../src/engine/platform.ts";
import type { Socket } from "../../src/engine/sockets.ts";
import type { Json } from "../support/caller.ts";
import { Auditor, type Given } from "./auditor.ts";
import { openIn } from "./check-support.ts";
import { Disk } from "./disk.ts";
import { summarize } from "./summarizer.ts";
import { INJECTED, type World } from "./world.ts";

/** One instance of the object, or one runner process. A reply gets it as its `env`. */
export interface Life {
  over: boolean;
}

export interface ServerSocket extends Socket {
  caller: Caller;
  /** Ends it with no word to the object. */
  cut(): void;
  /** Ends it, and tells the object. */
  hangUp(): void;
}

/** The part of the platform that reaches other objects and processes. */
export type Neighbours = Pick<Platform, "fillSession" | "writeDirectory" | "dispatch" | "tell">;

/** The name of the one sub-agent. */
export const AGENT = "worker";

const WAKE_RETRY_MS = 5_000;

/** What Cloudflare gives one session: storage, an alarm and sockets that outlast each instance. */
export class Machine {
  readonly id: string;
  /** Set if the session is a sub-agent. */
  readonly parent: Machine | undefined;
  readonly root: Machine;
  /** Whether replies are made in the object. A child's always are. */
  readonly runsInside: boolean;
  readonly disk: Disk;
  readonly auditor: Auditor;
  readonly sockets = new Set<ServerSocket>();
  alarmAt: number | null = null;
  /** The reply whose run died with an instance. */
  lostRun: string | undefined;
  /** The wall clock when a remote runner's report was last accepted. */
  runnerHeardAt = 0;
  /** Called each time that a stored command is answered. */
  onAnswer: (given: Given) => void = () => {};
  readonly #world: World;
  readonly #options: SessionOptions<Life>;
  readonly #neighbours: Neighbours;
  #instance: { engine: Engine; life: Life; callers: Set<(error: Error) => void> } | undefined;
  #cancelAlarm: (() => void) | undefined;
  /** The alarm may be left over from something that ended without the object's knowledge. */
  #alarmExcused = false;

  constructor(
    world: World,
    id: string,
    options: SessionOptions<Life>,
    neighbours: Neighbours,
    parent?: Machine,
  ) {
    this.id = id;
    this.parent = parent;
    this.root = parent?.root ?? this;
    this.runsInside = parent !== undefined || world.setup.runner === "inside";
    this.#world = world;
    this.#options = options;
    this.#neighbours = neighbours;
    this.disk = new Disk(world, (written) => this.auditor.stored(written));
    const ofRoot = configure(options, { over: false });
    const { settings } = parent ? ofRoot.ofAgent(AGENT) : ofRoot;
    this.auditor = new Auditor(world, this.disk.database, settings, parent?.auditor.model);
  }

  /** Wakes the object and runs a task in it. The caller gets an error if the instance dies first. */
  enter<T>(task: (engine: Engine) => T | Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const { engine, callers } = this.#wake();
      callers.add(reject);
      new Promise<T>((done) => done(task(engine)))
        .then(resolve, reject)
        .finally(() => callers.delete(reject));
    });
  }

  crash(): void {
    if (this.#holdsRun) this.lostRun = this.auditor.model.attempt?.id;
    this.#drop();
    for (const socket of this.sockets) socket.cut();
    this.excuseAlarm();
  }

  /** R4. A turn that sleeps through a back-off has no run to lose. */
  get #holdsRun(): boolean {
    const head = this.#instance?.engine.path.session.head;
    const isRunning = head && this.auditor.view?.status === "running";
    return !!isRunning && this.runsInside && head.turn?.phase.name !== "backing-off";
  }

  excuseAlarm = (): void => {
    this.#alarmExcused = true;
  };

  /** The platform evicts only an object that has nothing in hand. Its sockets stay open. */
  hibernate(): void {
    if (this.#instance?.callers.size !== 0 || this.#holdsRun) return;
    this.#world.fault("hibernation");
    this.#drop();
  }

  check(whole = false): void {
    this.auditor.check(this.#instance?.engine.path.session, whole);
    this.#checkAlarm();
  }

  log = (line: LogLine): void => {
    this.#world.trace?.(`  log ${JSON.stringify(line)}`);
    if (line.event === "deleted" && !this.auditor.deleted && !this.parent) this.#checkExpiry();
    this.auditor.deleted ||= line.event === "deleted";
    const isFault = line.event === "fault" || /^\w*Error\b/.test(`${line.cause}`);
    const isKnown = `${line.cause}`.includes(INJECTED) || `${line.cause}`.startsWith("StetError");
    this.#world.check(!isFault || isKnown, "An error that nobody injected.", line);
  };

  /** D2. */
  #checkExpiry(): void {
    const { view } = this.auditor;
    const { setup, clock } = this.#world;
    const idleMs = clock.latest - (view?.messages.at(-1)?.createdAt ?? 0);
    const isInUse =
      view?.status === "running" || view?.schedules.length || (view && openIn(view).length > 0);
    const isOld = idleMs >= (setup.retentionMs ?? Infinity) || setup.clockFaults;
    const mayExpire = isOld && !isInUse;
    this.#world.check(mayExpire, "D2: a session in use expired.");
    this.#world.count("seen: session expired");
  }

  /** C1. */
  #checkAlarm(): void {
    const { clock } = this.#world;
    if (this.auditor.view?.status === "running") {
      // R4. The object sleeps through a long back-off.
      const { until = 0 } = (this.auditor.view.activity ?? {}) as { until?: number };
      const latest = Math.max(until, clock.latest + WAKE_RETRY_MS);
      const isSoon = this.alarmAt !== null && this.alarmAt <= latest;
      this.#world.check(isSoon, "Promise 4: no alarm watches a running turn.", this.alarmAt);
      return;
    }
    const head = this.#instance?.engine.path.session.head;
    if (!head) return;
    const isOwed = head.jobsDueAt !== null || head.lease !== null;
    const mayExpire = [...this.sockets].some(({ caller }) => !caller.user || caller.user.exp);
    if (this.alarmAt === null) this.#world.check(!isOwed, "C1: work is pending with no alarm.");
    else this.#world.check(isOwed || mayExpire || this.#alarmExcused, "C1: a needless alarm.");
  }

  #drop(): void {
    const instance = this.#instance;
    this.#instance = undefined;
    if (!instance) return;
    instance.life.over = true;
    for (const reject of instance.callers) reject(new Fault(`${INJECTED}: the object was reset`));
  }

  #wake() {
    if (this.#instance) return this.#instance;
    const world = this.#world;
    const life = { over: false };
    const platform: Platform = {
      ...this.#neighbours,
      tell: (to, message) =>
        life.over ? new Promise(() => {}) : this.#neighbours.tell(to, message),
      sql: this.disk.connect(life),
      whenDurable: async () => {},
      now: world.clock.now,
      setTimer: (ms, task) => world.clock.setTimer(ms, task),
      newId: world.newId,
      setAlarm: (at: number | null) => {
        if (life.over) return;
        world.check(at === null || at > world.clock.now(), "C1: an alarm set for now may be lost.");
        this.#setAlarm(at);
      },
      log: this.log,
      heavyWork: new HeavyWork(),
    };
    const configuration = configure(this.#options, life);
    if (world.setup.hasSummarizer && !this.parent) {
      configuration.settings.hasSummarizer = true;
      configuration.hooks.summarize = (request) => summarize(world, request, life);
    }
    const engine = new Engine(platform, configuration);
    for (const socket of [...this.sockets]) {
      engine.path.readers.add(engine.path.session, socket, socket.caller);
    }
    const command = engine.command.bind(engine);
    engine.command = (id, caller, raw) => this.#audit(raw, caller, () => command(id, caller, raw));
    this.#instance = { engine, life, callers: new Set() };
    return this.#instance;
  }

  /** L3. Once a command is stored, a repeat gets the first answer, unless access was lost. */
  async #audit(command: Json, { user }: Caller, run: () => Promise<unknown>): Promise<unknown> {
    const world = this.#world;
    const { commands } = this.auditor;
    const given: Given = commands.get(command.id) ?? { command, userId: user?.id, stored: false };
    const isRepeat = given.stored && given.command.type === command.type;
    const givesView = command.type === "fork" || command.type === "create";
    commands.set(command.id, given);
    world.trace?.(`${this.id} gets ${JSON.stringify(command)}`);
    try {
      const answer = await run();
      if (
        ["create", "read", "claim-call", "feedback", "erase", "report-wait"].includes(command.type)
      ) {
        world.count(`command: ${command.type}`);
      } else if (!command.dryRun) {
        world.check(given.stored, "Promise 1: an answer came before its commit.", command);
      }
      if (isRepeat) world.count("seen: repeated command");
      if (givesView || !given.stored) return answer;
      this.onAnswer(given);
      given.answer ??= answer;
      const first = JSON.parse(JSON.stringify(given.answer, withoutReadAfresh));
      const again = JSON.parse(JSON.stringify(answer, withoutReadAfresh));
      world.checkEqual(again, first, "L3: a repeat gets the first answer.");
      return answer;
    } catch (error) {
      world.trace?.(`  ${command.id} fails: ${error}`);
      if (!(error instanceof StetError)) throw error;
      world.count(`refusal: ${error.code}`);
      const mayRefuse = !isRepeat || givesView || error.code === "not_found";
      world.check(mayRefuse, "L3: a repeat was refused.", command, error);
      throw error;
    } finally {
      if (!given.stored) this.auditor.doubt();
    }
  }

  #setAlarm(at: number | null, waitMs = 1): void {
    this.#cancelAlarm?.();
    this.alarmAt = at;
    if (at === null) return;
    const { clock } = this.#world;
    this.#cancelAlarm = clock.setTimer(Math.max(waitMs, at - clock.now()), () =>
      clock.now() < at ? this.#setAlarm(at, 100) : this.#ring(),
    );
  }

  #ring(): void {
    const world = this.#world;
    const { faults } = this.disk;
    const isLost = () => this.lostRun && this.lostRun === this.auditor.model.attempt?.id;
    const wasLost = isLost();
    this.alarmAt = null;
    world.trace?.(`${this.id} alarm`);
    try {
      this.#wake().engine.alarm();
    } catch (error) {
      this.log({ event: "fault", cause: `${error}` });
      this.#setAlarm(world.clock.now() + WAKE_RETRY_MS);
    }
    this.#alarmExcused = this.disk.faults > faults;
    if (!wasLost || this.#alarmExcused) return;
    world.check(!isLost(), "Promise 4: the alarm did not notice a crash.");
    world.count("seen: crash noticed by the alarm alone");
  }
}

/** An answer refers to what is stored, so a repeat shows what was erased, pruned, settled or undone since. */
function withoutReadAfresh(key: string, value: Json): unknown {
  if (key === "discardedInputs" || key === "effects") return value.map(({ id }: Json) => id);
  if (key === "" && value.tool) return value.id;
  return ["state", "schedules", "undone"].includes(key) ? undefined : value;
}
