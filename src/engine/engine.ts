import type { ParentAnswer, TreeMessage } from "../core/agents/messages.ts";
import {
  type Applied,
  answerQuery,
  answerRepeat,
  applyCommand,
  type CommandRequest,
  checkCommand,
} from "../core/commands/apply.ts";
import { QUERIES } from "../core/commands/queries.ts";
import { applyReport } from "../core/commands/reports.ts";
import { columnOf } from "../core/commands/row.ts";
import {
  COMMANDS,
  type Command,
  commandRow,
  type Query,
  queryRow,
} from "../core/commands/table.ts";
import { summaryWaitMs } from "../core/context/fit.ts";
import { needsTypeDetection, withDetectedTypes } from "../core/files/media-type.ts";
import { RaisedError } from "../core/protocol/errors.ts";
import { TICKET_PREFIX } from "../core/protocol/events.ts";
import { idSchema } from "../core/protocol/fields.ts";
import { jsonBytes, requireDepth } from "../core/protocol/json.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { spansIn, type Trace, traceOf } from "../core/protocol/otlp.ts";
import { parse, parseTagged, requireObject } from "../core/protocol/parse.ts";
import { REPORTS, type Report, type StepAnswer, type Work } from "../core/protocol/reports.ts";
import type { User } from "../core/protocol/types.ts";
import { authorizeReader, type Caller } from "../core/session/access.ts";
import { validTraceparent } from "../core/session/trace-ids.ts";
import { checkRunner, runnerProblem } from "../core/turns/recovery.ts";
import { viewOf } from "../core/view/read.ts";
import { withTimeLimit } from "../system/clock.ts";
import { CommitPath } from "./commit-path.ts";
import { type Configuration, configureChild, type Hooks } from "./configuration.ts";
import { documentsIn, readDocuments } from "./documents.ts";
import type { EngineAccess } from "./engine-access.ts";
import { Jobs } from "./jobs.ts";
import type { Admission } from "./options.ts";
import type { Platform } from "./platform.ts";
import { Runs } from "./runs.ts";
import { SerialQueue } from "./serial-queue.ts";
import { Steps } from "./steps.ts";
import { Tickets } from "./tickets.ts";
import { type ForkRequest, fork } from "./transfer.ts";
import { Tree } from "./tree.ts";

/**
 * One session, awake, on any platform. Every transport enters here, and whatever must be awaited
 * happens here, before the commit path.
 */
export class Engine implements EngineAccess {
  readonly path: CommitPath;
  readonly platform: Platform;
  readonly tickets: Tickets;
  readonly #hooks: Hooks;
  readonly #queue: SerialQueue;
  readonly #runs: Runs;
  readonly #jobs: Jobs;
  readonly #steps: Steps;
  readonly #tree: Tree;
  readonly #configuration: Configuration;
  #waitingReads = 0;

  constructor(platform: Platform, configuration: Configuration) {
    const { settings, hooks, runs } = configuration;
    this.#configuration = configuration;
    this.platform = platform;
    this.#hooks = hooks;
    this.path = new CommitPath(platform, settings, ({ startedJobs }) => {
      this.#runs.sync();
      for (const job of startedJobs.values()) void this.#jobs.run(job);
    });
    const { parent } = this.path.session.head;
    if (parent) configureChild(configuration, parent.agent);
    this.#tree = new Tree(this.path, platform, hooks);
    this.tickets = new Tickets(platform, settings.limits.sockets);
    this.#queue = new SerialQueue(settings.limits.pendingCommands);
    this.#jobs = new Jobs(this.path, { platform, hooks, engine: this, tree: this.#tree });
    this.#steps = new Steps(this.path, platform, hooks, this.#jobs, this.#tree);
    this.#runs = new Runs(this.path, platform, runs, this.#steps, this.#tree);
  }

  /** Whether a reply or a job is under way in this instance. */
  get isBusy(): boolean {
    return this.#runs.heldEpoch !== null || this.#jobs.isBusy;
  }

  /** Every entry point goes through this, so that nobody is shown a run that has died (C2). */
  enter<T>(task: () => T): T {
    const { heldEpoch } = this.#runs;
    if (runnerProblem(this.path.session, heldEpoch)) {
      this.path.commit((change) => checkRunner(change, heldEpoch));
    }
    return task();
  }

  /** Like `enter`, once all that arrived earlier is done. */
  enterInOrder<T>(task: () => Promise<T>): Promise<T> {
    return this.#queue.add(async () => this.enter(task));
  }

  /** Takes `{ type, id?, ...body }` as parsed from JSON, and not yet checked. */
  async command(sessionId: string, caller: Caller, raw: unknown): Promise<unknown> {
    const request = this.#requestOf(sessionId, caller, raw);
    const { command } = request;
    const apply = (): Promise<Applied> => this.#apply(request);
    // Nothing that waits in the queue can matter to a stop that names the open turn (T4).
    const { turn } = this.path.session.head;
    const isUrgent = command.type === "stop" && turn !== null && command.turnId === turn.id;
    return this.#answer(request, await (isUrgent ? this.enter(apply) : this.enterInOrder(apply)));
  }

  /** Like `command`, for one that is still arriving. It takes its place in the queue now, and is read in its turn. */
  async largeCommand(
    sessionId: string,
    caller: Caller,
    read: () => Promise<unknown>,
  ): Promise<unknown> {
    const { request, applied } = await this.#queue.add(async () => {
      const request = this.#requestOf(sessionId, caller, await read());
      return { request, applied: await this.enter(() => this.#apply(request)) };
    });
    return this.#answer(request, applied);
  }

  #requestOf(sessionId: string, caller: Caller, raw: unknown): CommandRequest {
    requireDepth(raw, this.path.session.settings.limits.jsonDepth);
    const { id = this.platform.newId(), traceparent, ...rest } = requireObject(raw);
    return {
      sessionId,
      caller,
      id: parse(idSchema, id),
      traceparent: validTraceparent(traceparent),
      command: parseTagged<Command>(COMMANDS, rest),
    };
  }

  /** The command is stored, and readers have it. Only its answer waits for the children that it has stopped. */
  async #answer(request: CommandRequest, applied: Applied): Promise<unknown> {
    await this.#tree.untilChildrenStop();
    const row = commandRow(request.command.type);
    if (!("answeredBy" in row)) return applied.answer;
    return row.answeredBy === "view"
      ? viewOf(this.path.session, request.caller)
      : fork(this, request as ForkRequest, applied as Applied<{ sessionId: string }>);
  }

  /** Access is checked once: before `admit` if that is asked, and otherwise just before the commit. */
  async #apply(request: CommandRequest): Promise<Applied> {
    const { command, id, sessionId } = request;
    const { admitAs, drainsRun } = commandRow(command.type);
    const given = "parts" in command ? command.parts : undefined;
    let parts = given?.some(needsTypeDetection) ? await withDetectedTypes(given) : given;
    const { head } = this.path.session;
    const type = this.#hooks.admit ? columnOf(admitAs, command, head) : null;
    const early = type === null ? undefined : checkCommand(this.path.session, request);
    if (early && !early.repeat) {
      // A write to the workspace stores bytes as an upload does, and is asked about as one.
      const asked = type === "upload" ? { bytes: jsonBytes(command) } : { ...command, id };
      await this.admit(early.user, { ...asked, type, sessionId } as Admission);
    }
    const { documents } = this.#hooks;
    const hasDocuments = parts && documents && documentsIn(parts, documents).length > 0;
    if (parts && hasDocuments && !(early ?? checkCommand(this.path.session, request)).repeat) {
      parts = await readDocuments(this, request.caller, parts, documents);
    }
    if (this.#runs.heldEpoch !== null && columnOf(drainsRun, command, head))
      await this.#runs.drain();
    const checked = early ?? checkCommand(this.path.session, request);
    if (checked.repeat) {
      return { answer: answerRepeat(this.path.session, checked, checked.repeat), isRepeat: true };
    }
    const accepted = parts ? { ...checked, command: { ...command, parts } } : checked;
    const answer = this.path.commit((change) => applyCommand(change, accepted));
    return { answer, isRepeat: false };
  }

  query(caller: Caller, raw: unknown): unknown {
    const query = parseTagged<Query>(QUERIES, raw);
    const read = (): unknown => this.enter(() => answerQuery(this.path.session, caller, query));
    if (query.type === "trace") return this.#withChildSpans(read() as Trace, query.turnId);
    const { isPending } = queryRow(query.type);
    return isPending && "waitMs" in query && query.waitMs
      ? this.#readWhenDone(read, isPending, query.waitMs)
      : read();
  }

  async #withChildSpans(trace: Trace, turnId: string): Promise<Trace> {
    const spans = spansIn(trace);
    return traceOf([...spans, ...(await this.#tree.childSpans(turnId, spans[0]?.traceId ?? ""))]);
  }

  async #readWhenDone(
    read: () => unknown,
    isPending: (answer: unknown) => boolean,
    waitMs: number,
  ): Promise<unknown> {
    const limit = this.path.session.settings.limits.pendingCommands;
    if (this.#waitingReads >= limit)
      throw new RaisedError("rate_limited", `${limit} reads are already waiting.`, 1);
    this.#waitingReads++;
    try {
      await this.path.until(() => !isPending(read()), waitMs);
      return read();
    } finally {
      this.#waitingReads--;
    }
  }

  ticket(caller: Caller): { ticket: string } {
    authorizeReader(this.path.session, caller);
    return this.tickets.add(TICKET_PREFIX + this.platform.newId(), caller);
  }

  /** Takes a remote runner's report. A claim that finds no work waits, for part of a lease at most. */
  async report(token: string, raw: unknown): Promise<unknown> {
    requireDepth(raw, FIXED_LIMITS.reportDepth);
    const report = parseTagged<Report>(REPORTS, raw);
    const apply = (): unknown =>
      this.enter(() => this.path.commit((change) => applyReport(change, token, report)));
    if (report.type === "step") return this.#steps.complete(report.epoch, apply() as StepAnswer);
    if (report.type !== "claim") return apply();
    const { head, settings } = this.path.session;
    if (head.lease?.token === token && summaryWaitMs(this.path.session) > 0)
      await this.#steps.waitOutPause();
    let work = apply() as Work | null;
    if (work === null && report.waitMs) {
      await this.#runs.waitForWork(Math.min(report.waitMs, (settings.remote?.leaseMs ?? 0) / 3));
      await this.#steps.waitOutPause();
      work = apply() as Work | null;
    }
    const { erasedSeq } = this.path.session.head;
    if (!work || !(await this.#steps.admitRun(work.epoch))) return null;
    // A message may have been erased while `admitStep` was asked (D1).
    return this.path.session.head.erasedSeq === erasedSeq ? work : apply();
  }

  /** Takes a message from this session's parent or from one of its children. */
  hear(message: TreeMessage): Promise<ParentAnswer> {
    if ("childId" in message && this.path.session.head.life === "absent")
      configureChild(this.#configuration, message.type === "work" ? message.parent.agent : null);
    return this.enter(() => this.#tree.receive(message));
  }

  /** If storage fails here, the alarm is set again: the platform gives up after six tries. */
  alarm(): void {
    this.path.alarmFired();
    try {
      this.path.readers.review(this.path.session);
      this.enter(() => {
        this.#runs.sync();
        this.#jobs.startDue();
      });
    } catch (error) {
      this.path.fault(error);
    }
    this.path.setAlarm();
  }

  /** Call it from inside the queue. The time limit keeps a hung hook from blocking the queue for ever (A4). */
  async admit(user: User, command: Admission): Promise<void> {
    const late = (): Error => new RaisedError("unavailable", "Admission took too long.");
    await withTimeLimit(
      this.platform,
      FIXED_LIMITS.admitMs,
      this.#hooks.admit?.(user, command),
      late,
    );
  }
}
