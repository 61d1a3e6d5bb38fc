import { authorize, type Caller } from "../core/access.ts";
import type { LogLine } from "../core/change.ts";
import {
  type Command,
  commandSchemas,
  idSchema,
  type Query,
  querySchemas,
} from "../core/commands.ts";
import { decide, hear, lookUp, type Order } from "../core/decide.ts";
import { StetError } from "../core/errors.ts";
import { TICKET_PREFIX } from "../core/events.ts";
import { fingerprint } from "../core/fingerprint.ts";
import { requireDepth } from "../core/json.ts";
import { FIXED_LIMITS } from "../core/limits.ts";
import { parse, parseTagged, requireObject } from "../core/parse.ts";
import { answer, viewOf } from "../core/queries.ts";
import type { Letter } from "../core/records.ts";
import { type Report, reportSchemas } from "../core/reports.ts";
import { settleLetter, takeLetters } from "../core/rules/outbox.ts";
import { checkRunner, troubleOf } from "../core/rules/recovery.ts";
import type { User } from "../core/types.ts";
import { causeOf } from "../runners/log.ts";
import { CommitPath, type Platform } from "./commit-path.ts";
import { Gate } from "./gate.ts";
import { type Admission, type SessionOptions, toSettings } from "./options.ts";
import { Runners } from "./runners.ts";
import { Tickets } from "./tickets.ts";
import { fork, type Neighbours } from "./transfer.ts";

/**
 * One session, awake. Every transport enters here, and whatever must be awaited happens here,
 * before the commit path. It needs nothing of Cloudflare's, so a simulator can run it.
 */
export class Host<Env = unknown, State = unknown> {
  readonly path: CommitPath;
  readonly gate: Gate;
  readonly tickets: Tickets;
  readonly platform: Platform & Neighbours;
  readonly #options: SessionOptions<Env, State>;
  readonly #env: Env;
  readonly #runners: Runners<Env, State>;

  constructor(platform: Platform & Neighbours, options: SessionOptions<Env, State>, env: Env) {
    const settings = toSettings(options, env);
    this.platform = platform;
    this.#options = options;
    this.#env = env;
    this.path = new CommitPath(platform, settings, () => this.#follow());
    this.gate = new Gate(settings.limits.pendingCommands);
    this.tickets = new Tickets(settings.limits.sockets);
    this.#runners = new Runners(this.path, platform, options, env);
  }

  /** Takes `{ type, id?, ...body }` as parsed from JSON, and not yet checked. */
  async command(sessionId: string, caller: Caller, raw: unknown): Promise<unknown> {
    requireDepth(raw, this.path.session.settings.limits.jsonDepth);
    const { id: givenId = this.platform.newId(), ...rest } = requireObject(raw);
    const id = parse(idSchema, givenId);
    const command = parseTagged<Command>(commandSchemas, rest);
    const judge = (): Promise<unknown> => this.#judge({ sessionId, caller, id, command });
    // T4. Nothing that waits in the gate can matter to a stop that names the open turn.
    const { turn } = this.path.session.head;
    const isUrgent = command.type === "stop" && turn !== null && command.turnId === turn.id;
    const result = await (isUrgent ? judge() : this.gate.pass(judge));
    if (command.type === "create") return viewOf(this.path.session, caller);
    if (command.type !== "fork") return result;
    const target = (result as { sessionId: string }).sessionId;
    return fork(this, caller, command.snapshotId, target).catch((error: unknown) => {
      // L3. The other session refused, and a refusal is not remembered.
      if (error instanceof StetError && error.code === "conflict") {
        this.path.commit((change) => change.records.commands.delete(id));
      }
      throw error;
    });
  }

  async #judge(given: Omit<Order, "fingerprint">): Promise<unknown> {
    const { command, id, sessionId } = given;
    const order = { ...given, fingerprint: fingerprint(command) };
    this.checkRunner();
    const { user, repeat } = lookUp(this.path.session, order);
    if (!repeat && this.#needsAdmission(command)) {
      const type = command.type === "send" && command.reply === false ? "store" : command.type;
      await this.admit(user, { ...command, type, id, sessionId } as Admission);
    }
    if (!repeat && mayEndRun(command)) await this.#runners.drain();
    return this.path.commit((change) => decide(change, order));
  }

  query(caller: Caller, raw: unknown): unknown {
    const query = parseTagged<Query>(querySchemas, raw);
    this.checkRunner();
    return answer(this.path.session, caller, query);
  }

  ticket(caller: Caller): { ticket: string } {
    authorize(this.path.session, caller, "view");
    return this.tickets.add(TICKET_PREFIX + this.platform.newId(), caller);
  }

  /** Takes a remote runner's report. A claim that finds no work waits, for part of a lease at most. */
  async report(token: string, raw: unknown): Promise<unknown> {
    requireDepth(raw, FIXED_LIMITS.reportDepth);
    const report = parseTagged<Report>(reportSchemas, raw);
    const judge = (): unknown => {
      this.checkRunner();
      return this.path.commit((change) => hear(change, token, report));
    };
    const result = judge();
    if (result !== null || report.type !== "claim" || !report.waitMs) return result;
    const leaseMs = this.path.session.settings.remote?.leaseMs ?? 0;
    await this.#runners.waitForWork(Math.min(report.waitMs, leaseMs / 3));
    return judge();
  }

  /** If storage fails here, the alarm is set again: the platform gives up after six tries. */
  alarm(): void {
    this.path.alarmFired();
    try {
      this.path.audience.review(this.path.session);
      this.checkRunner();
      this.#follow();
    } catch (error) {
      this.#fault(error);
    }
    this.path.setAlarm();
  }

  /** C2. Every way in starts with this, so that nobody is shown a run that is dead. */
  checkRunner(): void {
    const { heldEpoch } = this.#runners;
    if (troubleOf(this.path.session, heldEpoch))
      this.path.commit((change) => checkRunner(change, heldEpoch));
  }

  /** A4. Call it inside the gate. The time limit keeps a hung hook from closing the gate for ever. */
  async admit(user: User, command: Admission): Promise<void> {
    const { admit } = this.#options;
    if (!admit) return;
    const { promise: late, reject } = Promise.withResolvers<never>();
    const giveUp = (): void => reject(new StetError("unavailable", "Admission took too long."));
    const timer = setTimeout(giveUp, FIXED_LIMITS.admitMs);
    try {
      await Promise.race([admit(user, command, this.#env), late]);
    } finally {
      clearTimeout(timer);
    }
  }

  #needsAdmission(command: Command): command is Command & Omit<Admission, "sessionId"> {
    if (command.type === "create") return this.path.session.head.life === "unborn";
    return ["send", "edit", "regenerate", "continue", "fork"].includes(command.type);
  }

  #follow(): void {
    this.#runners.follow();
    const { head, now } = this.path.session;
    if (head.outboxDueAt === null || head.outboxDueAt > now) return;
    try {
      for (const letter of this.path.commit(takeLetters)) void this.#deliver(letter);
    } catch (error) {
      this.#fault(error);
    }
  }

  async #deliver(letter: Letter): Promise<void> {
    let delivered = true;
    try {
      if (letter.to === "onTurnEnd") await this.#options.onTurnEnd?.(letter.ending, this.#env);
      else await this.platform.tellDirectory(letter);
    } catch (error) {
      delivered = false;
      this.#log({
        event: "delivery-failed",
        to: letter.to,
        tries: letter.tries + 1,
        cause: causeOf(error),
      });
    }
    try {
      this.path.commit((change) => settleLetter(change, letter, delivered));
    } catch (error) {
      this.#fault(error);
    }
  }

  #fault(error: unknown): void {
    this.#log({ event: "fault", cause: causeOf(error) });
    this.path.restAlarm();
  }

  #log(line: LogLine): void {
    this.platform.log({ sessionId: this.path.session.head.id, ...line });
  }
}

function mayEndRun(command: Command): boolean {
  if ("whenBusy" in command) return command.whenBusy === "interrupt";
  return command.type === "stop" || command.type === "revert";
}
