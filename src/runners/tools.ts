import type { Tool, ToolExecutionOptions, ToolSet } from "ai";
import * as z from "zod";
import {
  plainOutput,
  validModelOutput,
  withNote,
  withReadableFiles,
} from "../core/context/results.ts";
import { Fault, RaisedError, StetError, toError } from "../core/protocol/errors.ts";
import { scheduleFields } from "../core/protocol/fields.ts";
import { parse } from "../core/protocol/parse.ts";
import { redact } from "../core/protocol/redact.ts";
import type { Report, Work } from "../core/protocol/reports.ts";
import { type Clock, withTimeLimit } from "../system/clock.ts";
import { causeOf, type Log } from "../system/log.ts";
import { CallNesting, type CallPlace } from "./call-nesting.ts";
import { callTasks } from "./call-tasks.ts";
import { messageOf } from "./failures.ts";
import type { OutputBuffer, Update } from "./output-buffer.ts";
import { ToolInputs } from "./tool-inputs.ts";
import { convertForModel, isRunByClient, outputJsonSchema, storable } from "./tool-results.ts";
import { PURE, type RunningCall, type ToolKind } from "./turn.ts";
import { CallWrites } from "./workspace.ts";

type Options = ToolExecutionOptions<unknown>;
type Ending = Pick<Report<"result">, "status" | "output" | "errorText" | "deferred" | "writes">;

interface RunContext {
  buffer: OutputBuffer;
  secrets: string[];
  signal: AbortSignal;
  log: Log;
  clock: Clock;
  work: Work;
}

const HOW_TO_KNOW =
  'Its outcome is unknown. Declare a tool "pure" if it only reads, or throw a StetError when nothing happened.';

const KINDS: unknown[] = ["effect", "repeatable", "pure"] satisfies ToolKind[];

/** Runs AI SDK tools so that the session stores each call first and its result after (E1, E2). */
export class RecordedTools {
  readonly given: ToolSet = {};
  /** Calls whose result is stored, so that its echo from `streamText` can be dropped. */
  readonly stored = new Set<string>();
  /**
   * Calls that end the run with this step: they wait for a task (W1), or for a person because they may have
   * happened before (E6).
   */
  readonly waitingCalls = new Set<string>();
  readonly nesting = new CallNesting();
  readonly inputs: ToolInputs;
  readonly #run: RunContext;
  readonly #ending = Promise.withResolvers<void>();
  readonly #running = new Map<string, RunningCall<unknown>>();
  /** What the model gets of each result: by the call's id, or by its input if the call is nested. */
  readonly #modelOutputs = new Map<unknown, unknown>();

  constructor(run: RunContext) {
    this.#run = run;
    this.inputs = new ToolInputs(run.work.messages);
  }

  /** Whether a call is waiting and its step is over, which ends the run. */
  get isEnding(): boolean {
    return this.waitingCalls.size > 0 && this.#running.size === 0;
  }

  /** Resolves if the reply goes on to call the model though a call is waiting. */
  get ended(): Promise<void> {
    return this.#ending.promise;
  }

  /** An approved call runs before the first step, so no `finish-step` ends the run if that call has to wait. */
  async endRun(): Promise<never> {
    await this.#run.buffer.pacer.drain();
    this.#ending.resolve();
    return new Promise(() => {});
  }

  get isRunning(): boolean {
    return this.nesting.isInsideTool;
  }

  wrap(tools: ToolSet, kinds: ToolKind | Record<string, ToolKind | undefined>): ToolSet {
    Object.assign(this.given, tools);
    return Object.fromEntries(
      Object.entries(tools).map(([name, tool]) => {
        const kind = (typeof kinds === "string" ? kinds : kinds[name]) ?? defaultKind(tool as Tool);
        if (!KINDS.includes(kind)) {
          throw new Fault(`turn.tools: ${name} cannot be "${kind}". Use ${KINDS.join(", ")}.`);
        }
        return [name, this.#wrapOne(name, tool as Tool, kind)];
      }),
    );
  }

  /** Logs what a tool threw, and returns whether it may have acted all the same (E8). */
  threw(tool: string, error: unknown, kind: ToolKind = "effect"): boolean {
    if (error instanceof StetError && !(error instanceof RaisedError)) return false;
    const advice = kind === "pure" ? undefined : HOW_TO_KNOW;
    this.#run.log({ event: "tool-threw", tool, cause: causeOf(error), advice });
    return kind !== "pure";
  }

  running(toolCallId: string): RunningCall<unknown> {
    const call = this.#running.get(toolCallId);
    if (!call) throw new Fault("turn.call works only inside a tool that went through turn.tools.");
    return call;
  }

  #wrapOne(name: string, tool: Tool, kind: ToolKind): Tool {
    this.#run.buffer.tools[isRunByClient(tool) ? "client" : "announced"].push(name);
    if (!tool.execute) {
      this.#sendOutputSchema(name, tool);
      return tool;
    }
    const execute = async (input: unknown, options: Options) => {
      // `execute` can start before its call has come out of `streamText`.
      await this.#run.buffer.pacer.drain();
      const place = this.nesting.start(options.toolCallId, options.messages);
      try {
        return await this.#execute([name, tool], kind, input, { ...options, ...place });
      } finally {
        this.nesting.end(place.toolCallId);
      }
    };
    // The model gets what was stored, so that this prompt is a prefix of the later ones (P2).
    const toModelOutput = (call: { toolCallId: string; input: unknown; output: unknown }) => {
      const key = this.#modelOutputs.has(call.input) ? call.input : call.toolCallId;
      return withReadableFiles(
        validModelOutput(this.#modelOutputs.get(key)) ?? plainOutput(call.output),
      );
    };
    const inputSchema = this.inputs.schemaOf(name, tool);
    return { ...tool, inputSchema, execute, toModelOutput } as Tool;
  }

  /** A client's result arrives when this code may be long gone, so the session checks it. */
  #sendOutputSchema(name: string, tool: Tool): void {
    const { tools } = this.#run.buffer;
    void outputJsonSchema(tool).then((schema) => {
      if (schema) tools.outputSchemas = { ...tools.outputSchemas, [name]: schema };
    });
  }

  async #execute(
    [toolName, tool]: [string, Tool],
    kind: ToolKind,
    given: unknown,
    { parentToolCallId, ...options }: Options & CallPlace,
  ): Promise<unknown> {
    const { toolCallId } = options;
    const answer = await this.#run.buffer.announce({
      toolCallId,
      parentToolCallId,
      toolName,
      ...this.inputs.stored(given),
      kind,
    });
    const input = this.inputs.toRun(toolCallId, given);
    const { key } = answer;
    if ("approvalId" in answer) {
      this.waitingCalls.add(toolCallId);
      throw new Fault("The call waits for an approval.");
    }

    const updates: Update[] = [];
    let ending: Ending;
    if (answer.verdict === "run")
      ending = await this.#perform([toolName, tool], kind, input, options, key, updates);
    else if (answer.verdict === "done") ending = { status: "done", output: answer.output };
    else ending = { status: "unknown" };

    const done = ending.status === "done";
    const hasOutput = done && !ending.deferred;
    const output = hasOutput ? storable(ending.output) : undefined;
    const modelOutput = hasOutput
      ? await convertForModel(tool, { toolCallId, input, output: ending.output })
      : undefined;
    const result = { ...ending, toolCallId, key, output, modelOutput };
    const stored = await this.#run.buffer.reportResult(
      result,
      done ? updates : [],
      this.#errorTextOf,
    );
    if (stored.waiting) {
      this.waitingCalls.add(toolCallId);
      throw new Fault("The call waits for its result.");
    }
    this.stored.add(toolCallId);
    if (stored.errorText !== undefined) throw new Error(stored.errorText);
    const kept = stored.output === undefined ? { output, modelOutput } : { output: stored.output };
    this.#modelOutputs.set(
      parentToolCallId === undefined ? toolCallId : given,
      stored.note ? withNote(kept, stored.note) : kept.modelOutput,
    );
    return kept.output;
  }

  readonly #errorTextOf = (error: unknown): string => redact(messageOf(error), this.#run.secrets);

  async #perform(
    [name, tool]: [string, Tool],
    kind: ToolKind,
    input: unknown,
    options: Options,
    key: string,
    updates: Update[],
  ): Promise<Ending> {
    const { buffer, signal, clock, work, log } = this.#run;
    const { toolCallId } = options;
    const timeout = new AbortController();
    const abortSignal = AbortSignal.any([signal, timeout.signal, options.abortSignal ?? signal]);
    const late = (): Error => {
      const error = new RaisedError(
        "unavailable",
        `The tool was stopped after ${work.toolMs / 1000} s, its time limit.`,
      );
      log({ event: "tool-timed-out", tool: name, durationMs: work.toolMs });
      timeout.abort(error);
      return error;
    };
    const { epoch } = buffer;
    const writes = new CallWrites(buffer);
    const { handedOver, ...tasks } = callTasks(buffer, tool, toolCallId);
    let schedules = 0;
    this.#running.set(toolCallId, {
      ...tasks,
      async schedule(request) {
        const fields = parse(z.strictObject(scheduleFields), request);
        const answer = await buffer.ask({
          type: "schedule",
          epoch,
          key,
          number: ++schedules,
          ...fields,
        });
        if ("error" in answer) throw toError(answer.error);
        return answer.schedule;
      },
      async askForHuman(reason) {
        await buffer.ask({ type: "ask-for-human", epoch, reason: `${reason}` });
      },
      idempotencyKey: key,
      workspace: writes.workspace,
      get state() {
        return buffer.state(updates);
      },
      update(change) {
        // Trying it now makes a faulty update throw inside the tool, and not in the commit.
        buffer.state([...updates, change]);
        updates.push(change);
      },
    });
    const execute = async (): Promise<Ending> => {
      const result: unknown = await tool.execute?.(input, { ...options, abortSignal });
      const yields = Symbol.asyncIterator in Object(result);
      const output = yields
        ? await this.#lastOf(result as AsyncIterable<unknown>, toolCallId, timeout.signal)
        : result;
      // A generator that obeys its signal simply returns, and what it yielded was only progress (E13).
      if (yields && abortSignal.aborted) return { status: kind === "pure" ? "failed" : "unknown" };
      return { status: "done", output, writes: writes.reported };
    };
    try {
      const deferred = handedOver.then(
        (): Ending => ({ status: "done", deferred: true, writes: writes.reported }),
      );
      return await withTimeLimit(clock, work.toolMs, Promise.race([execute(), deferred]), late);
    } catch (error) {
      const status = this.threw(name, error, kind) ? "unknown" : "failed";
      return { status, errorText: this.#errorTextOf(error) };
    } finally {
      this.#running.delete(toolCallId);
    }
  }

  /** A tool that yields shows each value as a preliminary output. The last is its result. */
  async #lastOf(
    outputs: AsyncIterable<unknown>,
    toolCallId: string,
    timeout: AbortSignal,
  ): Promise<unknown> {
    let last: unknown;
    for await (const output of outputs) {
      if (timeout.aborted) break;
      last = output;
      await this.#run.buffer.add({
        type: "tool-output-available",
        toolCallId,
        output: storable(output),
        preliminary: true,
      });
    }
    return last;
  }
}

/** An MCP server may say that a tool only reads, and the AI SDK's client passes that on. */
function defaultKind(tool: Tool): ToolKind {
  return PURE in tool || Object(tool.metadata?.annotations).readOnlyHint === true
    ? "pure"
    : "effect";
}
