import type { Clearance } from "../core/agents/messages.ts";
import { applyReport } from "../core/commands/reports.ts";
import { endSummaryWait, summaryWaitMs } from "../core/context/fit.ts";
import { withFiles } from "../core/context/load-files.ts";
import { workOf } from "../core/context/work.ts";
import type { Base64Source } from "../core/files/nested.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Report, StepAnswer, Work } from "../core/protocol/reports.ts";
import { liveEpoch } from "../core/session/head.ts";
import type { Reporter } from "../runners/output-buffer.ts";
import { Run } from "../runners/run.ts";
import type { Reply } from "../runners/turn.ts";
import { causeOf } from "../system/log.ts";
import type { CommitPath } from "./commit-path.ts";
import type { RunSettings } from "./configuration.ts";
import type { Platform } from "./platform.ts";
import { answerWithFiles, heldBytesOf, loadingOnce } from "./run-files.ts";
import { RunMemory } from "./run-memory.ts";
import type { Steps } from "./steps.ts";
import type { Tree } from "./tree.ts";

/** Starts and stops whatever produces the reply, so that it matches the stored state. */
export class Runs {
  readonly #path: CommitPath;
  readonly #platform: Platform;
  readonly #options: RunSettings;
  #run: Run | null = null;
  /**
   * The newest epoch that must not be started. A run that was already stored when this instance woke has
   * died.
   */
  #startedEpoch: number;
  #dispatched = { epoch: 0, token: "", at: 0 };
  #waitingClaims = 0;
  readonly #steps: Steps;
  readonly #tree: Tree;

  constructor(
    path: CommitPath,
    platform: Platform,
    options: RunSettings,
    steps: Steps,
    tree: Tree,
  ) {
    this.#tree = tree;
    this.#steps = steps;
    this.#path = path;
    this.#platform = platform;
    this.#options = options;
    this.#startedEpoch = path.session.head.epoch;
  }

  /** The run that is alive in this instance (C2). */
  get heldEpoch(): number | null {
    return this.#run?.epoch ?? null;
  }

  sync(): void {
    const { head } = this.#path.session;
    const epoch = liveEpoch(head);
    if (this.#run && this.#run.epoch !== epoch) {
      const revoked = this.#run;
      this.#run = null;
      revoked.abort();
    }
    if (head.lease) this.#offer();
    else if (epoch !== null && epoch > this.#startedEpoch) this.#start(epoch);
  }

  /** Commits what the model has sent and the run has buffered, before a command ends it. */
  async drain(): Promise<void> {
    await this.#run?.drain();
  }

  /** Resolves when there may be a turn to claim, or after `ms`. */
  async waitForWork(ms: number): Promise<void> {
    const path = this.#path;
    this.#waitingClaims++;
    await path.until(() => typeof path.session.head.lease?.claimBy === "number", ms);
    this.#waitingClaims--;
  }

  #start(epoch: number): void {
    const path = this.#path;
    const { reply, env, commitIntervalMs, unwatchedCommitIntervalMs } = this.#options;
    const base64Of = loadingOnce(path.session);
    const report = (given: Report): unknown => {
      const asksRoot = given.type === "call" && given.kind !== "pure" && path.session.head.parent;
      return asksRoot
        ? this.#tree.askAboutCall(given).then((clearance) => apply(given, clearance))
        : apply(given);
    };
    const apply = (given: Report, clearance?: Clearance): unknown => {
      const answer = path.commit((change) => applyReport(change, null, given, clearance));
      const answerWith = (made: unknown): unknown =>
        answerWithFiles(path.session, given.type, made, base64Of);
      if (given.type === "call") void memory.shrinkForTool();
      if (given.type !== "step") return answerWith(answer);
      return this.#steps.complete(epoch, answer as StepAnswer).then(async (step) => {
        if (step.action === "go" && given.prompt !== "aside") await memory.reserveForCall();
        return answerWith(step);
      });
    };
    const run = new Run(epoch, {
      report: report as Reporter,
      clock: this.#platform,
      log: this.#platform.log,
      intervalMs: () => (path.readers.size > 0 ? commitIntervalMs : unwatchedCommitIntervalMs),
    });
    const memory = new RunMemory(path, this.#platform, run.signal);
    this.#startedEpoch = epoch;
    this.#run = run;
    void run
      .play(reply as Reply, () => this.#load(run, memory, base64Of), env)
      .finally(() => {
        if (this.#run === run) this.#run = null;
      });
  }

  async #load({ epoch, signal }: Run, memory: RunMemory, base64Of: Base64Source): Promise<Work> {
    const path = this.#path;
    // workerd writes a commit only once the code yields, and a run may die before it ever does (C5).
    await this.#platform.whenDurable();
    signal.throwIfAborted();
    if (path.session.head.turn?.phase.name === "summarizing") {
      await this.#steps.waitOutPause();
      signal.throwIfAborted();
      path.commit(endSummaryWait);
    }
    await this.#steps.admitRun(epoch);
    signal.throwIfAborted();
    // Drop `work` while waiting for memory, and build it again afterwards (F4).
    let work: Work | undefined = workOf(path.session);
    const bytes = heldBytesOf(path.session, work);
    if (bytes > FIXED_LIMITS.lightBytes) work = undefined;
    await memory.reserveFirst(bytes);
    signal.throwIfAborted();
    return withFiles(path.session, work ?? workOf(path.session), base64Of);
  }

  /** The alarm repeats while a turn is running, and so repeats this until the turn is claimed. */
  #offer(): void {
    const { head, now, settings } = this.#path.session;
    const { runners } = this.#options;
    if (!runners || !head.turn || !head.lease || head.lease.claimBy === null) return;
    if (summaryWaitMs(this.#path.session) > 0) return;
    const { token } = head.lease;
    const last = this.#dispatched;
    if (
      last.epoch === head.epoch &&
      last.token === token &&
      now - last.at < settings.watchIntervalMs / 2
    )
      return;
    this.#dispatched = { epoch: head.epoch, token, at: now };
    // A resident runner that is waiting gets the turn without a dispatch.
    if (this.#waitingClaims > 0) return;
    const ids = { sessionId: head.id, turnId: head.turn.id };
    this.#platform
      .dispatch(runners, { ...ids, token }, `${head.log}_${head.epoch}`)
      .catch((error: unknown) =>
        this.#platform.log({ event: "dispatch-failed", ...ids, cause: causeOf(error) }),
      );
  }
}
