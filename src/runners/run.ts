import type { ToolSet } from "ai";
import type { Failure, Work } from "../core/reports.ts";
import { STALLED } from "../core/rules/output.ts";
import { chunksOf } from "./chunks.ts";
import { RunFailure, runnerFailure } from "./failures.ts";
import { type Log, secretsOf } from "./log.ts";
import { mergingModel } from "./model.ts";
import { Outflow, type RunPort } from "./outflow.ts";
import { Silence } from "./silence.ts";
import { RecordedTools } from "./tools.ts";
import type { Reply, ReplyTurn } from "./turn.ts";

/** One call of `reply`, from its start to its `finish` report. It runs in the object or under Node. */
export class Run {
  readonly epoch: number;
  readonly #outflow: Outflow;
  readonly #log: Log;
  readonly #controller = new AbortController();

  constructor(epoch: number, port: RunPort) {
    this.epoch = epoch;
    this.#outflow = new Outflow(epoch, port);
    this.#log = port.log;
  }

  /** Never rejects. If even the end cannot be reported, the session finds the run gone (C2). */
  async play(reply: Reply, work: () => Work, env: unknown): Promise<void> {
    const { signal } = this.#controller;
    const secrets = secretsOf(env);
    const aborted = new Promise<void>((resolve) =>
      signal.addEventListener("abort", () => resolve()),
    );
    let failure: Failure | undefined;
    try {
      // The commit that started this run returns first.
      await Promise.resolve();
      if (signal.aborted) return;
      await Promise.race([
        this.#stream(reply, work(), env, secrets),
        this.#outflow.broken,
        aborted,
      ]);
    } catch (error) {
      failure = runnerFailure(error, secrets);
      await this.drain();
    }
    if (signal.aborted) return;
    await this.#outflow
      .finish(failure)
      .catch((error: unknown) => this.#outflow.finish(runnerFailure(error, secrets)))
      .catch(() => {});
    this.abort();
  }

  drain(): Promise<void> {
    return this.#outflow.pacer.drain();
  }

  /** T4. Takes effect at once, whether or not the reply heeds its signal. */
  abort(): void {
    this.#outflow.close();
    this.#controller.abort();
  }

  async #stream(reply: Reply, work: Work, env: unknown, secrets: string[]): Promise<void> {
    const { signal } = this.#controller;
    const outflow = this.#outflow;
    const silence = new Silence(work.stallMs, signal);
    const log: Log = (line) =>
      this.#log({ ...line, sessionId: work.sessionId, turnId: work.turnId });
    const tools = new RecordedTools({ outflow, silence, secrets, signal, log });
    outflow.storedState = work.state;
    const turn: ReplyTurn = {
      id: work.turnId,
      sessionId: work.sessionId,
      messageId: work.messageId,
      attempt: work.attempt,
      user: work.user,
      metadata: work.metadata,
      messages: work.messages,
      prompt: work.prompt,
      env,
      signal,
      get state() {
        return outflow.state();
      },
      update: (change) => outflow.update(change),
      model: (model) => mergingModel(model, { outflow, silence, signal }, tools),
      tools: <Tools extends ToolSet>(set: Tools, kinds = {}) => tools.wrap(set, kinds) as Tools,
      call: ({ toolCallId }) => tools.running(toolCallId),
    };
    const pump = async (): Promise<void> => {
      const context = { outflow, secrets, tools };
      for await (const chunk of chunksOf(await reply(turn), context)) {
        if (signal.aborted) return;
        if ("toolCallId" in chunk && tools.held.has(chunk.toolCallId)) continue;
        silence.heard(chunk, outflow.tools);
        const full = outflow.add(chunk);
        if (full) await full;
        // E6. The reply does not know that a call of this step waits for a person.
        if (chunk.type === "finish-step" && tools.held.size > 0) {
          return outflow.add({ type: "finish", finishReason: "tool-calls" });
        }
      }
    };
    const stalled = silence.tooLong.then(() => Promise.reject(new RunFailure(STALLED)));
    await Promise.race([pump(), stalled]);
  }
}
