import { confirmReport, makeReport, takeOrder } from "../core/agents/child.ts";
import { decideChildCall, questionAbout } from "../core/agents/ledger.ts";
import type { Clearance, ParentAnswer, Question, TreeMessage } from "../core/agents/messages.ts";
import { childStepOf, failChild, orderFor, takeReport } from "../core/agents/parent.ts";
import { stoppingMs } from "../core/jobs/children.ts";
import { addCancellationJobs } from "../core/jobs/hook-events.ts";
import { Fault, StetError } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { OtlpSpan } from "../core/protocol/otlp.ts";
import type { Report } from "../core/protocol/reports.ts";
import { liveEpoch } from "../core/session/head.ts";
import type { Job } from "../core/session/jobs.ts";
import { childrenOfTurn, turnSpans, turnsInTrace } from "../core/traces/trace.ts";
import { sleep, withTimeLimit } from "../system/clock.ts";
import type { CommitPath } from "./commit-path.ts";
import type { Hooks } from "./configuration.ts";
import type { Platform } from "./platform.ts";
import { refusalOfStep } from "./step-admission.ts";

/** A question is asked again this often, with a back-off, before the child's run fails. */
const QUESTION_TRIES = 8;
const FIRST_RETRY_MS = 250;

/** Refusals of an order that asking again would not change. */
const FINAL_CODES = ["invalid", "conflict", "too_large", "failed_precondition"];

/** Carries messages between this session and its parent and children. The rules are in `core/agents`. */
export class Tree {
  readonly #path: CommitPath;
  readonly #platform: Platform;
  readonly #hooks: Hooks;

  constructor(path: CommitPath, platform: Platform, hooks: Hooks) {
    this.#path = path;
    this.#platform = platform;
    this.#hooks = hooks;
  }

  /** Takes a message from another session of the tree. */
  async receive(message: TreeMessage): Promise<ParentAnswer> {
    const path = this.#path;
    if (message.type === "trace") {
      const { traceId } = message;
      const turns = turnsInTrace(path.session, traceId).map(async (id) => [
        ...turnSpans(path.session, id),
        ...(await this.childSpans(id, traceId)),
      ]);
      return { spans: (await Promise.all(turns)).flat() };
    }
    if (message.type === "cancelled") {
      path.commit((change) => addCancellationJobs(change, [message.waitId]));
      return {};
    }
    if (message.type !== "report") {
      path.commit((change) => takeOrder(change, message));
      await this.untilChildrenStop();
      return {};
    }
    const { waitId, question } = message;
    const isRoot = !path.session.head.parent;
    const answer = path.commit((change): ParentAnswer => {
      const taken = takeReport(change, message);
      // One commit both finds the wait open and records the effect, so no stop can come between (G3).
      const mayDecide = isRoot && !taken.order && question?.about === "call";
      return mayDecide ? { clearance: decideChildCall(change, waitId, question) } : taken;
    });
    if (answer.order || answer.clearance || !question) return answer;
    if (!isRoot) {
      const { order, ...passed } = await this.report(question);
      return order ? { order: "stop" } : passed;
    }
    const next = childStepOf(path.session, waitId);
    return "refusal" in next
      ? next
      : { refusal: await refusalOfStep(this.#hooks, this.#platform, next) };
  }

  /** Resolves once no child that this session has stopped or deleted can start an effect, and nor can theirs (G3). */
  async untilChildrenStop(): Promise<void> {
    const path = this.#path;
    const waitMs = stoppingMs(path.session);
    if (waitMs > 0) await path.until(() => stoppingMs(path.session) === 0, waitMs);
  }

  /** The spans of a turn's children, and of theirs (X2). */
  async childSpans(turnId: string, traceId: string): Promise<OtlpSpan[]> {
    const children = childrenOfTurn(this.#path.session, turnId);
    const answers = await Promise.all(
      children.map((id) => this.#tell(id, { type: "trace", traceId })),
    );
    return answers.flatMap(({ spans = [] }) => spans);
  }

  /** For a parent's job. */
  async sendOrder(job: Job<"child">): Promise<void> {
    const order = orderFor(this.#path.session, job);
    try {
      if (order) await this.#tell(job.childId, order);
    } catch (error) {
      if (!(error instanceof StetError && FINAL_CODES.includes(error.code))) throw error;
      this.#path.commit((change) => failChild(change, job.waitId, error.message));
    }
  }

  deleteChild(childId: string): Promise<unknown> {
    return this.#tell(childId, { type: "delete", childId });
  }

  tellCancellation({ rootId, waitId }: Job<"cancellation">): Promise<unknown> {
    return this.#tell(rootId, { type: "cancelled", waitId });
  }

  /** Tells the parent how this child stands, and does what the answer says. */
  async report(question?: Question, { hasProgress = false } = {}): Promise<ParentAnswer> {
    const made = this.#path.commit(makeReport);
    if (!made) return { order: "delete" };
    const answer = await this.#tell(made.parentId, {
      ...made.report,
      question,
      progress: hasProgress ? made.report.progress : undefined,
    });
    this.#path.commit((change) => confirmReport(change, made.report, answer));
    return answer;
  }

  /** Asks the root for a run, which cannot go on without the answer. */
  async ask(epoch: number, question: Question): Promise<ParentAnswer> {
    for (let tries = 1; ; tries++) {
      try {
        const askedAt = this.#platform.now();
        const answer = await this.report(question);
        // A stop waits only this long for a child that it cannot reach, so an older clearance may no longer hold.
        if (answer.clearance && this.#platform.now() - askedAt >= FIXED_LIMITS.clearanceMs)
          throw new Fault("The root's answer came too late.");
        return answer;
      } catch (error) {
        if (tries === QUESTION_TRIES) throw error;
      }
      await sleep(this.#platform, FIRST_RETRY_MS * 2 ** (tries - 1));
      if (liveEpoch(this.#path.session.head) !== epoch) return { order: "stop" };
    }
  }

  /** Asks the root whether a call of this child's may run. */
  async askAboutCall(call: Report<"call">): Promise<Clearance | undefined> {
    const question = this.#path.commit((change) =>
      liveEpoch(change.head) === call.epoch ? questionAbout(change, call) : null,
    );
    if (!question) return undefined;
    const { clearance } = await this.ask(call.epoch, question);
    if (!clearance) throw new Fault("The turn is over.");
    return clearance;
  }

  #tell(sessionId: string, message: TreeMessage): Promise<ParentAnswer> {
    const late = (): Error => new Fault("Another session of the tree did not answer.");
    return withTimeLimit(
      this.#platform,
      FIXED_LIMITS.treeMs,
      this.#platform.tell(sessionId, message),
      late,
    );
  }
}
