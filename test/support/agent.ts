import { isStepCount, streamText } from "ai";
import { MockLanguageModelV4, simulateReadableStream } from "ai/test";
import { configure } from "../../src/engine/configuration.ts";
import { ManualClock } from "../../src/testing/manual-clock.ts";
import { sessionIn, World } from "../../src/testing/test-session.ts";
import type { Json } from "./caller.ts";

Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

export const never = () => new Promise<never>(() => {});

/** What a model does in one step: it says a text, or it makes calls, each as `[tool, input]`. */
export type Step = string | [tool: string, input?: object][];

/** A model that asks `decide` for each step. `prompts` holds what it was given. */
export function scriptedModel(decide: (prompt: Json[]) => Step | Promise<Step>) {
  const prompts: Json[][] = [];
  const model = new MockLanguageModelV4({
    async doStream({ prompt }) {
      prompts.push(prompt);
      const step = await decide(prompt);
      const isText = typeof step === "string";
      const parts = isText
        ? ["start", "delta", "end"].map((end) => ({ type: `text-${end}`, id: "t", delta: step }))
        : step.map(([toolName, input = {}], index) => ({
            type: "tool-call",
            toolCallId: `call-${index}`,
            toolName,
            input: JSON.stringify(input),
          }));
      const finishReason = { unified: isText ? "stop" : "tool-calls" };
      const chunks: Json[] = [...parts, { type: "finish", finishReason, usage }];
      return {
        stream: simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }),
      };
    },
  });
  return { model, prompts };
}

/** The results in a prompt, oldest first, each as its tool and its text. */
export function resultsIn(prompt: Json[] = []): { tool: string; type: string; text: string }[] {
  return prompt
    .flatMap(({ role, content }) => (role === "tool" ? content : []))
    .map(({ toolName, output: { type, value } }) => ({
      tool: toolName,
      type,
      text: typeof value === "string" ? value : JSON.stringify(value),
    }));
}

/** A session on the in-process engine, with its storage. `restore` is the SQL that fills that first. */
export async function openSession(
  options: Json,
  { user = { id: "ann" }, now, restore }: Json = {},
) {
  const world = new World(new ManualClock(now ?? Date.now()), () => configure(options, {}));
  const { sql } = world.objectOf("test");
  for (const statement of restore ?? []) sql.all(statement);
  const session: Json = sessionIn(world, "test", user);
  if (!restore) await session.command({ type: "create" });
  return { session, sql, world };
}

/**
 * An agent whose model takes each step from `steps`, which a test may add to at any time. With none
 * left, it says "Done.". A step may be a function of the prompt.
 */
export async function openAgent({ tools, kinds, call, start, ...options }: Json = {}) {
  const steps: (Step | ((prompt: Json[]) => Step | Promise<Step>))[] = [];
  const { model, prompts } = scriptedModel((prompt) => {
    const step = steps.shift() ?? "Done.";
    return typeof step === "function" ? step(prompt) : step;
  });
  const hooks = { beforeReply: (_turn: Json): unknown => undefined };
  const reply = async (turn: Json) => {
    await hooks.beforeReply(turn);
    return streamText({
      model: turn.model(model),
      messages: turn.prompt,
      tools: turn.tools(tools?.(turn) ?? {}, kinds),
      stopWhen: isStepCount(200),
      abortSignal: turn.signal,
      onError() {},
      ...call,
    });
  };
  const opened = await openSession({ reply, ...options }, start);
  const { session } = opened;
  const atRest = (as = session): Json => as.until(({ status }: Json) => status !== "running");
  /** Gives a command, and waits until nothing runs. */
  const give = async (command: Json, as = session): Promise<Json> => {
    const answer = await as.command(command);
    await atRest(as);
    return answer;
  };
  const view = (as = session): Json => as.query({ type: "view" });
  return {
    ...opened,
    steps,
    hooks,
    prompts,
    atRest,
    give,
    view,
    /** Sends a text, which the model answers with these steps. */
    say(text: string, ...answer: typeof steps) {
      steps.push(...answer);
      return give({ type: "send", text });
    },
    /** Sends a text, takes these steps, and crashes while the model is asked for the next. */
    async crashAfter(text: string, ...answer: typeof steps) {
      steps.push(...answer, never);
      const sent = await session.command({ type: "send", text });
      await session.until(() => steps.length === 0);
      await session.crash();
      return sent;
    },
    /** The last prompt, as JSON. */
    given: () => JSON.stringify(prompts.at(-1)),
    results: () => resultsIn(prompts.at(-1)),
    effects: async (): Promise<Json[]> => (await session.query({ type: "effects" })).effects,
    calls: async (): Promise<Json[]> =>
      (await view()).messages.at(-1).parts.filter((part: Json) => part.toolCallId),
  };
}
