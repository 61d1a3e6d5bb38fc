import { promptTokens, valueTokens } from "../core/context/tokens.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Report, Work } from "../core/protocol/reports.ts";
import { CallFiles } from "./call-files.ts";
import {
  type CallParams,
  type CallPrompt,
  type ProviderModel,
  type ProviderUsage,
  usageOfProvider,
} from "./model-types.ts";
import type { OutputBuffer } from "./output-buffer.ts";
import { refusalOf } from "./provider-errors.ts";
import { forProvider, withProviderDefaults } from "./providers.ts";
import { RunPrompt } from "./run-prompt.ts";
import { convertClientResults } from "./tool-results.ts";
import type { RecordedTools } from "./tools.ts";

/** One try at a call. It throws if the provider refuses before any output. */
type Send<T> = (params: CallParams, count: (usage: ProviderUsage) => ProviderUsage) => Promise<T>;

/** The calls that one run makes through `turn.model`: what each is given, and what it used. */
export class ModelCalls {
  /** The `raw` of each usage that has been counted, which `streamText` passes on as it is. */
  readonly counted = new WeakSet<object>();
  readonly #work: Work;
  readonly #buffer: OutputBuffer;
  readonly #tools: RecordedTools;
  readonly #files = new CallFiles();
  #prompt: RunPrompt | undefined;
  #instructions: string | undefined;
  #hasGivenMemory = false;

  constructor(work: Work, buffer: OutputBuffer, tools: RecordedTools) {
    this.#work = work;
    this.#buffer = buffer;
    this.#tools = tools;
  }

  /** Makes one call. If it is a step of the main loop, the session says what its prompt may hold. */
  async make<T>(model: ProviderModel, params: CallParams, send: Send<T>): Promise<T> {
    this.#prompt ??= new RunPrompt(this.#work);
    const memory = this.#prompt;
    // The end of the last step says which calls run on in the background.
    if (this.#tools.isRunning) await this.#buffer.pacer.drain();
    // A call inside a tool is that tool's own business, and is only counted.
    const isMain = !this.#tools.isRunning;
    const start = isMain ? memory.find(params.prompt) : -1;
    // A call that is given no memory, such as one for a title, does not stand for the turn.
    if (start >= 0 || (isMain && !this.#hasGivenMemory)) this.#describe(model, params);
    this.#hasGivenMemory ||= start >= 0;
    const call = await convertClientResults(params.prompt, this.#tools.clientTools);
    if (start < 0) return this.#send(model, { ...params, prompt: call }, memory, false, send);

    const ask = async (refused?: Report<"step">["refused"]): Promise<boolean> => {
      const { action, given } = await this.#buffer.step(refused);
      if (given) await memory.replace(given.messages, call);
      return action === "go";
    };
    await ask();
    const beforeRefusals = memory.replacement;
    const errors: unknown[] = [];
    for (;;) {
      try {
        return await this.#send(
          model,
          { ...params, prompt: memory.apply(call, start) },
          memory,
          true,
          send,
        );
      } catch (error) {
        const about = refusalOf(error);
        if (!about) throw error;
        if (await ask({ about, count: errors.push(error) })) continue;
        memory.replacement = beforeRefusals;
        throw errors[0];
      }
    }
  }

  async #send<T>(
    model: ProviderModel,
    params: CallParams,
    memory: RunPrompt,
    isMemory: boolean,
    send: Send<T>,
  ): Promise<T> {
    const resolved = await this.#files.resolve(params.prompt, model, params.abortSignal);
    const prompt = forProvider(resolved, model, memory.originalIds);
    const unread = isMemory ? this.#files.unread(memory.messages) : [];
    if (unread.length > 0)
      this.#buffer.noteModel({ unread: unread.slice(0, FIXED_LIMITS.pageItems) });
    // It reads the whole prompt, so the first token does not wait for it.
    const estimate = (): number =>
      isMemory ? promptTokens(prompt) + valueTokens(params.tools) : 0;
    try {
      const fitted = withProviderDefaults({ ...params, prompt }, model, this.#work.sessionId);
      return await send(fitted, (usage) => this.#count(usage, estimate()));
    } catch (error) {
      const isUnsupported = Object(error).name === "AI_UnsupportedFunctionalityError";
      if (!isUnsupported || !this.#files.dropUnsupported(prompt)) throw error;
      return this.#send(model, params, memory, isMemory, send);
    }
  }

  /** Tells the session which model and instructions the turn uses (M8). */
  #describe({ modelId }: ProviderModel, { prompt, tools }: CallParams): void {
    const system = prompt.filter(({ role }) => role === "system");
    const instructions = textOf(system).slice(0, FIXED_LIMITS.instructionsChars).toWellFormed();
    this.#buffer.noteModel({
      id: modelId.slice(0, FIXED_LIMITS.idChars) || undefined,
      overheadTokens: promptTokens(system) + valueTokens(tools),
      ...(instructions !== this.#instructions && { instructions }),
    });
    this.#instructions = instructions;
  }

  /** M4, M7. Returns the usage, marked as counted. */
  #count(usage: ProviderUsage, estimated: number): ProviderUsage {
    const counted = usage.inputTokens.total;
    const raw = { ...usage.raw };
    this.counted.add(raw);
    this.#buffer.addUsage(usageOfProvider(usage));
    if (estimated > 0 && counted) this.#buffer.noteModel({ sample: { estimated, counted } });
    return { ...usage, raw };
  }
}

function textOf(system: CallPrompt): string {
  return system.map(({ content }) => content).join("\n\n");
}
