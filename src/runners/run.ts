import type { ToolSet } from "ai";
import type { Failure, Work } from "../core/protocol/reports.ts";
import { type Log, secretsOf } from "../system/log.ts";
import { pipeReply } from "./chunks.ts";
import { runnerFailure } from "./failures.ts";
import { joiningFetch } from "./joining-fetch.ts";
import { mergingModel } from "./model.ts";
import { ModelCalls } from "./model-calls.ts";
import { OutputBuffer, type RunPort } from "./output-buffer.ts";
import { RecordedTools } from "./tools.ts";
import type { Reply, ReplyTurn } from "./turn.ts";
import { turnWorkspace } from "./workspace.ts";

type LoadWork = () => Work | Promise<Work>;

/** One call of `reply`, from its start to its `finish` report. It runs in the object or under Node. */
export class Run {
  readonly epoch: number;
  readonly #buffer: OutputBuffer;
  readonly #port: RunPort;
  readonly #controller = new AbortController();

  constructor(epoch: number, port: RunPort) {
    this.epoch = epoch;
    this.#buffer = new OutputBuffer(epoch, port);
    this.#port = port;
  }

  /** Aborted when the run ends, however it does. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Never rejects. If even the end cannot be reported, the session finds the run gone (C2). */
  async play(reply: Reply, load: LoadWork, env: unknown): Promise<void> {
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
      await Promise.race([this.#stream(reply, load, env, secrets), this.#buffer.broken, aborted]);
    } catch (error) {
      failure = runnerFailure(error, secrets);
      await this.drain();
    }
    if (signal.aborted) return;
    await this.#buffer
      .finish(failure)
      .catch((error: unknown) => this.#buffer.finish(runnerFailure(error, secrets)))
      .catch(() => {});
    this.abort();
  }

  drain(): Promise<void> {
    return this.#buffer.pacer.drain();
  }

  /** Takes effect at once, even if the reply ignores its signal (T4). */
  abort(): void {
    this.#buffer.close();
    this.#controller.abort();
  }

  async #stream(reply: Reply, load: LoadWork, env: unknown, secrets: string[]): Promise<void> {
    const { signal } = this.#controller;
    const work = await load();
    if (signal.aborted) return;
    const buffer = this.#buffer;
    const log: Log = (line) =>
      this.#port.log({ ...line, sessionId: work.sessionId, turnId: work.turnId });
    const tools = new RecordedTools({
      buffer,
      secrets,
      signal,
      log,
      clock: this.#port.clock,
      work,
    });
    const calls = new ModelCalls(work, buffer, tools, secrets);
    buffer.storedState = work.state;
    const turn: ReplyTurn = {
      id: work.turnId,
      sessionId: work.sessionId,
      threadId: work.threadId,
      messageId: work.messageId,
      attempt: work.attempt,
      steps: work.steps,
      user: work.user,
      metadata: work.metadata,
      messages: work.messages,
      prompt: work.prompt,
      env,
      signal,
      get state() {
        return buffer.state();
      },
      update: (change) => buffer.update(change),
      workspace: turnWorkspace(buffer),
      model: (model) => mergingModel(model, buffer, signal, tools, calls),
      fetch: joiningFetch(buffer.pacer),
      tools: <Tools extends ToolSet>(set: Tools, kinds = {}) => tools.wrap(set, kinds) as Tools,
      call: ({ toolCallId }) => tools.running(toolCallId),
    };
    const piped = pipeReply(await reply(turn), { buffer, secrets, tools, calls, signal });
    await Promise.race([piped, tools.ended]);
  }
}
