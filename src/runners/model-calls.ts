import { UnsupportedFunctionalityError } from "ai";
import { promptTokens, valueTokens } from "../core/context/tokens.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Work } from "../core/protocol/reports.ts";
import { CallFiles } from "./call-files.ts";
import { callFailure, RunFailure, runEnded } from "./failures.ts";
import { EMPTY_CALL } from "./first-output.ts";
import {
  type CallParams,
  type CallPrompt,
  type ProviderModel,
  type ProviderUsage,
  usageOfProvider,
} from "./model-types.ts";
import type { OutputBuffer, StepQuestion } from "./output-buffer.ts";
import { refusalOf } from "./provider-errors.ts";
import { forProvider, withProviderDefaults } from "./providers.ts";
import { RunPrompt } from "./run-prompt.ts";
import { convertOutsideResults } from "./tool-results.ts";
import type { RecordedTools } from "./tools.ts";

/** One try at a call, with one model. */
export interface Try {
  model: ProviderModel;
  params: CallParams;
  /** Counts what the call used, and returns that usage marked as counted. */
  count(usage: ProviderUsage): ProviderUsage;
  /** Whether an answer with no part at all is to be passed on, and not thrown. */
  mayBeEmpty: boolean;
  /** The ids that the calls of this conversation have been given. */
  callIds: Set<string>;
}

/** It throws if the provider fails before any output. */
type Send<T> = (call: Try) => Promise<T>;

/** What every try at one call shares. */
interface Call<T> {
  params: CallParams;
  kind: NonNullable<StepQuestion["prompt"]>;
  mayBeEmpty: boolean;
  send: Send<T>;
}

/** How often a call that gave nothing at all is made again (R4). */
const EMPTY_RETRIES = 2;

/** The estimate of tokens is compared with the provider's count at calls 1, 2, 4 and so on, and then this often (M4). */
const SAMPLE_EVERY = 32;

/** The calls that one run makes through `turn.model`: what each is given, and what it used. */
export class ModelCalls {
  /** The `raw` of each usage that has been counted, which `streamText` passes on as it is. */
  readonly counted = new WeakSet<object>();
  readonly #work: Work;
  readonly #buffer: OutputBuffer;
  readonly #tools: RecordedTools;
  readonly #files = new CallFiles();
  readonly #secrets: string[];
  #runPrompt: RunPrompt | undefined;
  #instructions: string | undefined;
  #hasGivenMemory = false;
  #hasProviderTools = false;
  #memoryCalls = 0;

  constructor(work: Work, buffer: OutputBuffer, tools: RecordedTools, secrets: string[]) {
    this.#work = work;
    this.#buffer = buffer;
    this.#tools = tools;
    this.#secrets = secrets;
  }

  get #prompt(): RunPrompt {
    this.#runPrompt ??= new RunPrompt(this.#work);
    return this.#runPrompt;
  }

  /** What an error from one of these calls means for the turn. */
  failureOf(error: unknown): RunFailure {
    return new RunFailure(callFailure(error, this.#secrets, this.#hasProviderTools));
  }

  /** Makes one call. Before each try, the session says whether it may be made, when, and with what prompt. */
  async make<T>(models: ProviderModel[], params: CallParams, send: Send<T>): Promise<T> {
    const memory = this.#prompt;
    // The end of the last step says which calls run on in the background.
    if (this.#tools.isRunning) await this.#buffer.pacer.drain();
    const start = this.#tools.isRunning ? -1 : memory.find(params.prompt);
    // A call inside a tool, or one that is given no memory after others were, is not part of the turn's main
    // loop.
    const isAside = this.#tools.isRunning || this.#hasGivenMemory;
    const kind = start >= 0 ? "memory" : isAside ? "aside" : "own";
    if (kind !== "aside") this.#describe(models[0] as ProviderModel, params);
    this.#hasGivenMemory ||= start >= 0;
    const refusals: unknown[] = [];
    let outcome: StepQuestion = {};
    let beforeRefusals = memory.replacement;
    for (let empties = 0; ; ) {
      const { action, given } = await this.#buffer.step({ prompt: kind, ...outcome });
      if (action === "end") {
        memory.replacement = beforeRefusals;
        throw refusals[0] ?? runEnded();
      }
      if (given) await memory.replace(given.messages, params.prompt);
      if (refusals.length === 0) beforeRefusals = memory.replacement;
      const newest = start < 0 ? params.prompt : memory.apply(params.prompt, start);
      const prompt = await convertOutsideResults(newest, memory.messages, this.#tools.given);
      const mayBeEmpty = empties >= EMPTY_RETRIES;
      try {
        return await this.#tryEach(models, {
          params: { ...params, prompt },
          kind,
          mayBeEmpty,
          send,
        });
      } catch (error) {
        const about = kind === "memory" && refusalOf(error);
        const { failure } = this.failureOf(error);
        if (params.abortSignal?.aborted) throw error;
        if (error === EMPTY_CALL) [outcome, empties] = [{}, empties + 1];
        else if (about) outcome = { refused: { about, count: refusals.push(error) } };
        else if (failure.temporary && kind !== "aside") outcome = { failed: failure };
        else throw error;
      }
    }
  }

  /**
   * Calls each model until one answers (R5). If none does, it throws the first error that a retry could fix.
   */
  async #tryEach<T>(models: ProviderModel[], call: Call<T>): Promise<T> {
    const errors: unknown[] = [];
    for (const model of models) {
      try {
        return await this.#send(model, call);
      } catch (error) {
        errors.push(error);
        const mayHaveActed =
          this.#hasProviderTools && error instanceof RunFailure && error !== EMPTY_CALL;
        if (call.params.abortSignal?.aborted || mayHaveActed) throw error;
      }
    }
    const isRetryable = (error: unknown): boolean =>
      error === EMPTY_CALL ||
      refusalOf(error) !== undefined ||
      this.failureOf(error).failure.temporary === true;
    throw errors.find(isRetryable) ?? errors[0];
  }

  async #send<T>(model: ProviderModel, call: Call<T>): Promise<T> {
    const { params, kind, mayBeEmpty, send } = call;
    const memory = this.#prompt;
    const resolved = await this.#files.resolve(params.prompt, model, params.abortSignal);
    const prompt = forProvider(resolved, model, memory.originalIds);
    const unread = kind === "memory" ? this.#files.unread(memory.messages) : [];
    if (unread.length > 0)
      this.#buffer.recordModelUse({ unread: unread.slice(0, FIXED_LIMITS.pageItems) });
    // The estimate reads the whole prompt. So it is made only after the call, and only for a few steps of a
    // long run.
    const calls = kind === "memory" ? ++this.#memoryCalls : 0;
    const isSampled = calls > 0 && ((calls & (calls - 1)) === 0 || calls % SAMPLE_EVERY === 0);
    const estimate = (): number =>
      isSampled ? promptTokens(prompt) + valueTokens(params.tools) : 0;
    try {
      const result = await send({
        model,
        params: withProviderDefaults({ ...params, prompt }, model, this.#work.sessionId),
        count: (usage) => this.#count(model, usage, estimate()),
        mayBeEmpty,
        callIds: kind === "aside" ? new Set() : memory.callIds,
      });
      if (kind !== "aside") this.#buffer.recordModelUse({ answeredBy: idOf(model) });
      return result;
    } catch (error) {
      const isUnsupported = UnsupportedFunctionalityError.isInstance(error);
      if (!isUnsupported || !this.#files.dropUnsupported(prompt)) throw error;
      return this.#send(model, call);
    }
  }

  /** Tells the session which model and instructions the turn uses (M8). */
  #describe(model: ProviderModel, { prompt, tools }: CallParams): void {
    const system = prompt.filter(({ role }) => role === "system");
    const instructions = textOf(system).slice(0, FIXED_LIMITS.instructionsChars).toWellFormed();
    this.#buffer.recordModelUse({
      id: idOf(model),
      overheadTokens: promptTokens(system) + valueTokens(tools),
      ...(instructions !== this.#instructions && { instructions }),
    });
    this.#instructions = instructions;
    this.#hasProviderTools = tools?.some(({ type }) => type === "provider") ?? false;
  }

  /** Returns the usage, marked as counted (M4, M7). */
  #count(model: ProviderModel, usage: ProviderUsage, estimated: number): ProviderUsage {
    const counted = usage.inputTokens.total;
    const raw = { ...usage.raw };
    this.counted.add(raw);
    this.#buffer.addUsage(usageOfProvider(usage), idOf(model));
    if (estimated > 0 && counted) this.#buffer.recordModelUse({ sample: { estimated, counted } });
    return { ...usage, raw };
  }
}

function idOf({ modelId }: ProviderModel): string | undefined {
  return modelId.slice(0, FIXED_LIMITS.idChars) || undefined;
}

function textOf(system: CallPrompt): string {
  return system.map(({ content }) => content).join("\n\n");
}
