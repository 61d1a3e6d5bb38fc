import { isVisible } from "../core/fold/fold.ts";
import { chunkSchema } from "../core/protocol/chunk-schema.ts";
import { Fault } from "../core/protocol/errors.ts";
import { toJsonValue } from "../core/protocol/json.ts";
import { parse } from "../core/protocol/parse.ts";
import type {
  Failure,
  ModelUse,
  Report,
  ReportResults,
  StepAnswer,
} from "../core/protocol/reports.ts";
import type { Chunk, Usage } from "../core/protocol/types.ts";
import { addUsage, addUsageByModel, type UsageByModel } from "../core/protocol/usage.ts";
import type { Clock } from "../system/clock.ts";
import type { Log } from "../system/log.ts";
import { runEnded } from "./failures.ts";
import { isProgress, pushChunk } from "./merge.ts";
import { Pacer } from "./pacer.ts";

export type Reporter = <R extends Report>(
  report: R,
) => ReportResults[R["type"]] | Promise<ReportResults[R["type"]]>;

/** A run's way to its session: a function call inside the object, HTTP outside it. */
export interface RunPort {
  report: Reporter;
  /** How long deltas may be merged just now. */
  intervalMs(): number;
  clock: Clock;
  log: Log;
}

export type StepQuestion = Pick<Report<"step">, "prompt" | "refused" | "failed">;

export type Update = (state: unknown) => unknown;

/** A reply that outruns the timer is committed by size. */
const FLUSH_CHARS = 256 * 1024;

/** These show nothing, so they wait for something that does. */
const MARKERS = new Set<Chunk["type"]>([
  "start",
  "start-step",
  "text-start",
  "reasoning-start",
  "custom",
]);

/** Gathers what a run produces, and reports it in order, as often as its pacer says. */
export class OutputBuffer {
  readonly epoch: number;
  /** Rejects when a report has failed. After that, only the run's end is reported. */
  readonly broken: Promise<never>;
  readonly tools: NonNullable<Report<"append">["tools"]> = { announced: [], client: [] };
  readonly pacer: Pacer;
  /** Set if the reply has ended with its work unfinished, so that it must be called again. */
  needsAnotherRun = false;
  readonly #port: RunPort;
  readonly #break: (error: unknown) => void;
  #chunks: Chunk[] = [];
  #chars = 0;
  #usage: Usage | undefined;
  #usageByModel: UsageByModel | undefined;
  #model: ModelUse | undefined;
  #storedState: unknown;
  #updates: Update[] = [];
  #batch = 0;
  #shown = false;
  #steps = 0;
  #closed = false;
  #last: Promise<unknown> = Promise.resolve();

  constructor(epoch: number, port: RunPort) {
    const { promise, reject } = Promise.withResolvers<never>();
    promise.catch(() => {});
    this.epoch = epoch;
    this.broken = promise;
    this.#break = reject;
    this.#port = port;
    this.pacer = new Pacer(
      port.clock,
      () => port.intervalMs(),
      () => this.#flush(),
    );
  }

  /** Returns a promise when the producer should wait. */
  add(chunk: Chunk): Promise<void> | undefined {
    if (this.#closed) return undefined;
    const delta = deltaOf(chunk);
    // Each is checked as it comes, so that a bad one does not take the good ones of its batch with it.
    pushChunk(this.#chunks, parse(chunkSchema, isPlainDelta(chunk) ? chunk : toJsonValue(chunk)));
    this.#chars += delta?.length ?? 100;
    if (this.#chars > FLUSH_CHARS || (!this.#shown && isVisible(chunk))) {
      this.#shown = true;
      return this.pacer.flushNow();
    }
    if (delta !== undefined || isProgress(chunk)) this.pacer.flushOnTick();
    else if (!MARKERS.has(chunk.type)) void this.pacer.flushSoon();
    return undefined;
  }

  addUsage(usage: Usage, modelId?: string): void {
    if (modelId) this.#usageByModel = addUsageByModel(this.#usageByModel, { [modelId]: usage });
    this.#usage = addUsage(this.#usage, usage);
  }

  /** This is sent with the next report. It does not cause one. */
  recordModelUse(use: ModelUse): void {
    this.#model = { ...this.#model, ...use };
  }

  /** Asks the session before a model call. What the run has said is stored first, so that the session knows it. */
  async step({ refused, failed, prompt }: StepQuestion): Promise<StepAnswer> {
    // The first call of a run has nothing before it, and its first token should wait for nothing.
    if (this.#steps > 0) await this.pacer.drain();
    const number = ++this.#steps;
    const { epoch } = this;
    const { asked } = await this.#inOrder(async () => {
      if (this.#closed) throw runEnded();
      // A smaller prompt is chosen by the size of the instructions and tools, so that goes first.
      if ((refused || failed) && this.#model)
        await this.#port.report({ type: "append", epoch, batch: ++this.#batch, ...this.#take() });
      const { id, overheadTokens } = this.#model ?? {};
      const question = { number, prompt, refused, failed, model: { id, overheadTokens } };
      // The answer may be held back for long, and a stop must not wait behind it.
      return { asked: this.#port.report({ type: "step", epoch, ...question }) };
    });
    const answer = await Promise.resolve(asked).catch((error: unknown) =>
      this.#inOrder(() => Promise.reject(error)),
    );
    return answer.action === "pause" ? this.step({ prompt }) : answer;
  }

  set storedState(state: unknown) {
    this.#storedState = state;
  }

  /** The state with the updates that are not stored yet, and then `more`. Each works on a copy. */
  state(more: Update[] = []): unknown {
    return this.#apply([...this.#updates, ...more]);
  }

  update(change: Update): void {
    // Trying it now makes a faulty update throw inside the reply, and not in the commit.
    this.state([change]);
    this.#updates.push(change);
    void this.pacer.flushSoon();
  }

  announce(call: Omit<Report<"call">, "type" | "epoch">): Promise<ReportResults["call"]> {
    return this.#inOrder(async () => {
      if (this.#closed) throw new Fault("The turn is over.");
      const verdict = await this.#port.report({ type: "call", epoch: this.epoch, ...call });
      if ("state" in verdict) this.#storedState = verdict.state;
      return verdict;
    });
  }

  /** For what a running tool asks of the session. */
  ask<R extends Report<"defer" | "schedule" | "ask-for-human" | "workspace">>(
    report: R,
  ): Promise<ReportResults[R["type"]]> {
    return this.#inOrder(() => this.#port.report(report));
  }

  /** Reported even after the run has closed: a late result resolves an unknown effect (E2). */
  reportResult(
    result: Omit<Report<"result">, "type" | "epoch">,
    updates: Update[],
    errorTextOf: (error: unknown) => string,
  ): Promise<ReportResults["result"]> {
    void this.pacer.flushNow();
    return this.#inOrder(async () => {
      const changed: { state?: unknown; stateError?: string } = {};
      try {
        if (updates.length > 0) changed.state = this.#apply(updates);
      } catch (error) {
        // It passed when the tool gave it, but another call has changed the state since.
        changed.stateError = errorTextOf(error);
      }
      const { epoch } = this;
      const stored = await this.#port.report({
        type: "result",
        epoch,
        reportsSteps: this.#steps > 0,
        ...result,
        ...changed,
      });
      if ("state" in stored) this.#storedState = stored.state;
      else if (changed.state !== undefined) this.#storedState = changed.state;
      return stored;
    });
  }

  /** The last output goes with the end, in one commit. If that is refused, the end goes alone. */
  async finish(error?: Failure): Promise<void> {
    await this.#inOrder(() => {
      const progress = this.#closed ? {} : this.#take();
      this.close();
      return this.#port.report({
        type: "finish",
        epoch: this.epoch,
        error,
        again: this.needsAnotherRun || undefined,
        ...progress,
      });
    });
  }

  close(): void {
    this.#closed = true;
    this.pacer.stop();
  }

  #apply(updates: Update[]): unknown {
    return toJsonValue(updates.reduce(applyUpdate, structuredClone(this.#storedState)));
  }

  #flush(): Promise<void> {
    const append = async (): Promise<void> => {
      if (this.#closed || (this.#chunks.length === 0 && this.#updates.length === 0 && !this.#usage))
        return;
      await this.#port.report({
        type: "append",
        epoch: this.epoch,
        batch: ++this.#batch,
        ...this.#take(),
      });
    };
    return this.#inOrder(append).catch(() => {});
  }

  #take(): Pick<
    Report<"append">,
    "chunks" | "state" | "usage" | "usageByModel" | "tools" | "model"
  > {
    const state = this.#updates.length > 0 ? this.state() : undefined;
    const callsTools = this.#chunks.some((chunk) => "toolName" in chunk);
    const progress = {
      chunks: this.#chunks,
      state,
      usage: this.#usage,
      usageByModel: this.#usageByModel,
      model: this.#model,
      tools: callsTools ? this.tools : undefined,
    };
    if (state !== undefined) this.#storedState = state;
    this.#chunks = [];
    this.#chars = 0;
    this.#updates = [];
    this.#usage = undefined;
    this.#usageByModel = undefined;
    this.#model = undefined;
    return progress;
  }

  #inOrder<T>(send: () => T | Promise<T>): Promise<T> {
    const result = this.#last.then(send);
    this.#last = result.catch((error: unknown) => {
      this.close();
      this.#break(error);
    });
    return result;
  }
}

function applyUpdate(state: unknown, change: Update): unknown {
  const next = change(state);
  if (next === undefined || next instanceof Promise)
    throw new Fault("An update must return the new state.");
  return next;
}

/** Such a chunk holds only strings, so it needs no trip through JSON. */
function isPlainDelta(chunk: Chunk): boolean {
  return deltaOf(chunk) !== undefined && !("providerMetadata" in chunk);
}

function deltaOf(chunk: Chunk): string | undefined {
  if (chunk.type === "text-delta" || chunk.type === "reasoning-delta") return chunk.delta;
  return chunk.type === "tool-input-delta" ? chunk.inputTextDelta : undefined;
}
