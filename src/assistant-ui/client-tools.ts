// Runs the tools that a page registers with assistant-ui. assistant-ui's own runner is not used,
// because it would run a call in every open tab, and in none after a reload.
import type { Tool } from "@assistant-ui/react";
import { useEffect, useMemo, useState } from "react";
import type { View } from "../client/index.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { type CallContext, CallReaders } from "./call-readers.ts";
import { isToolPart, type ToolPart, toolNameOf } from "./parts.ts";
import type { StetSession } from "./session.ts";

/** assistant-ui's `ToolResponse` has this key. */
const TOOL_RESPONSE = Symbol.for("aui.tool-response");

export interface ClientTools {
  /** What each running tool has asked through `human()`, by its call's id. */
  questions: Readonly<Record<string, unknown>>;
  answer(given: { toolCallId: string; payload: unknown }): void;
  /** Starts the calls that have opened, and aborts those that have closed. */
  sync(session: StetSession, tools: Record<string, Tool> | undefined): void;
}

export function sendToolResult(
  { command }: StetSession,
  { toolCallId, result, isError }: { toolCallId: string; result: unknown; isError?: boolean },
): Promise<unknown> {
  if (!isError) return command({ type: "tool-result", toolCallId, output: result ?? null });
  const errorText = typeof result === "string" ? result : JSON.stringify(result ?? null);
  return command({ type: "tool-result", toolCallId, errorText });
}

export function useClientTools(): ClientTools {
  const [questions, setQuestions] = useState<ClientTools["questions"]>({});
  const [runner] = useState(() => new Runner(setQuestions));
  useEffect(() => () => runner.abortAll(), [runner]);
  return useMemo(
    () => ({
      questions,
      answer: ({ toolCallId, payload }) => runner.answer(toolCallId, payload),
      sync: (session, tools) => runner.sync(session, tools),
    }),
    [questions, runner],
  );
}

function openCalls(view: View | null): ToolPart[] {
  const draft = view?.status === "waiting" ? view.messages.at(-1) : undefined;
  return (draft?.parts ?? [])
    .filter(isToolPart)
    .filter(({ providerExecuted }) => !providerExecuted)
    .filter(({ toolCallId }) => !view?.waits.some((wait) => wait.toolCallId === toolCallId))
    .filter(
      ({ state, approval }) =>
        state === "input-available" || (state === "approval-responded" && approval.approved),
    );
}

class Runner {
  readonly #runs = new Map<string, AbortController>();
  readonly #asked = new Map<string, { question: unknown; resolve(answer: unknown): void }>();
  readonly #show: (questions: ClientTools["questions"]) => void;
  readonly #readers = new CallReaders((id, signal) => this.#contextOf(id, signal));
  /** The view that the previous `sync` had, and its session. */
  #seen: { id: string; view: View } | null = null;

  constructor(show: (questions: ClientTools["questions"]) => void) {
    this.#show = show;
  }

  sync(session: StetSession, tools: Record<string, Tool> = {}): void {
    const { view } = session;
    const seen = this.#seen?.id === session.id ? this.#seen.view : null;
    const isFirstView = seen === null;
    if (isFirstView) this.abortAll();
    this.#seen = view && { id: session.id, view };
    if (view) this.#readers.sync(view, seen ?? view, tools);
    const calls = view?.role === "viewer" ? [] : openCalls(view);
    for (const id of this.#runs.keys()) {
      if (!calls.some(({ toolCallId }) => toolCallId === id)) this.#abort(id);
    }
    for (const call of calls) {
      const execute = tools[toolNameOf(call)]?.execute;
      if (!execute || this.#runs.has(call.toolCallId)) continue;
      const run = new AbortController();
      this.#runs.set(call.toolCallId, run);
      const { signal } = run;
      claim(session, call, { signal, waitsForLapse: isFirstView })
        .then((isClaimed) => (isClaimed ? this.#run(session, call, execute, signal) : null))
        .catch((error) => signal.aborted || session.report(error));
    }
  }

  answer(toolCallId: string, payload: unknown): void {
    this.#asked.get(toolCallId)?.resolve(payload);
    if (this.#asked.delete(toolCallId)) this.#publish();
  }

  abortAll(): void {
    for (const id of this.#runs.keys()) this.#abort(id);
    this.#readers.abortAll();
  }

  #abort(toolCallId: string): void {
    this.#runs.get(toolCallId)?.abort();
    this.#runs.delete(toolCallId);
  }

  #contextOf(toolCallId: string, abortSignal: AbortSignal): CallContext {
    const human = (question: unknown): Promise<unknown> =>
      new Promise((resolve, reject) => {
        abortSignal.throwIfAborted();
        abortSignal.addEventListener("abort", () => {
          reject(abortSignal.reason);
          if (this.#asked.delete(toolCallId)) this.#publish();
        });
        this.#asked.set(toolCallId, { question, resolve });
        this.#publish();
      });
    return { toolCallId, abortSignal, human };
  }

  async #run(
    session: StetSession,
    { toolCallId, input }: ToolPart,
    execute: NonNullable<Tool["execute"]>,
    abortSignal: AbortSignal,
  ): Promise<void> {
    let outcome: { result: unknown; isError?: boolean };
    try {
      const result = await execute(input as never, this.#contextOf(toolCallId, abortSignal));
      const isResponse = typeof result === "object" && result !== null && TOOL_RESPONSE in result;
      outcome = isResponse ? (result as unknown as typeof outcome) : { result };
    } catch (error) {
      outcome = { result: error instanceof Error ? error.message : String(error), isError: true };
    }
    if (!abortSignal.aborted) await sendToolResult(session, { ...outcome, toolCallId });
  }

  #publish(): void {
    this.#show(Object.fromEntries([...this.#asked].map(([id, { question }]) => [id, question])));
  }
}

/**
 * Of several tabs, only the one that claims a call runs it. A page that opens on a claimed call may
 * be a reload of the page that claimed it, so it asks again when that claim has lapsed.
 */
async function claim(
  { command }: StetSession,
  { toolCallId }: ToolPart,
  { signal, waitsForLapse }: { signal: AbortSignal; waitsForLapse: boolean },
): Promise<boolean> {
  const ask = async (): Promise<boolean> =>
    !signal.aborted && (await command({ type: "claim-call", toolCallId })).claimed;
  if (await ask()) return !signal.aborted;
  if (!waitsForLapse) return false;
  await new Promise((resolve) => setTimeout(resolve, FIXED_LIMITS.callClaimMs));
  return (await ask()) && !signal.aborted;
}
