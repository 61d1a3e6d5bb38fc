import { isStepCount, streamText, tool } from "ai";
import { MockLanguageModelV4, simulateReadableStream } from "ai/test";
import * as z from "zod";
import { testSession } from "../../../src/testing/index.ts";
import type { Json } from "../../support/caller.ts";

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

export const never = () => new Promise(() => {});

/** The first charge is taken and never answers. Later ones answer. */
export const hangsOnce = ({ charges }: Json) => (charges.length === 1 ? never() : { ok: true });

/**
 * A session with one tool, `charge`, whose bank ignores keys. `inputs` gives the calls of each step:
 * by default one, unless the prompt ends in a result.
 */
export async function openTill({ execute, inputs, schema, toolFields, call, ...options }: Json) {
  const charges: Json[] = [];
  const prompts: Json[] = [];
  const model = new MockLanguageModelV4({
    async doStream({ prompt }) {
      prompts.push(prompt);
      const isAnswered = prompt.at(-1)?.role === "tool";
      const asked = isAnswered ? [] : ((await inputs?.(prompts.length)) ?? [{ cents: 500 }]);
      const calls = asked.map((input: Json, n: number) => ({
        type: "tool-call",
        toolCallId: `call-${n}`,
        toolName: "charge",
        input: JSON.stringify(input),
      }));
      const finishReason = { unified: isAnswered ? "stop" : "tool-calls" };
      const words = ["start", "delta", "end"].map((end) => ({
        type: `text-${end}`,
        id: "t",
        delta: "Done.",
      }));
      const chunks = [
        ...(calls.length > 0 ? calls : words),
        { type: "finish", finishReason, usage },
      ];
      return {
        stream: simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }),
      };
    },
  });
  const reply = (turn: Json) => {
    const charge = tool({
      inputSchema: schema ?? z.object({ cents: z.int() }),
      execute(input, given) {
        charges.push(input);
        return execute({ charges, call: turn.call(given), session });
      },
      ...toolFields,
    });
    return streamText({
      model: turn.model(model),
      messages: turn.prompt,
      tools: turn.tools({ charge }, options.kinds),
      stopWhen: isStepCount(4),
      ...call,
    });
  };
  const { kinds: _, ...rest } = options;
  const session: Json = await testSession({ initialState: {}, reply, ...rest });
  const view = (): Json => session.query({ type: "view" });
  const atRest = (): Json => session.until(({ status }: Json) => status !== "running");
  /** Gives a command, and waits until nothing runs. */
  const give = async (command: Json) => {
    const answer = await session.command(command);
    await atRest();
    return answer;
  };
  return {
    session,
    charges,
    prompts,
    view,
    atRest,
    give,
    /** Sends an input, and returns its id once the bank has been called. */
    async start() {
      const { messageId } = await session.command({ type: "send", text: "Pay" });
      await session.until(() => charges.length > 0);
      return messageId;
    },
    approve: async (approved = true) =>
      give({ type: "approve", approvalId: (await view()).approvals.at(-1).id, approved }),
    effects: async (): Promise<Json[]> => (await session.query({ type: "effects" })).effects,
    calls: async (): Promise<Json[]> =>
      (await view()).messages.at(-1).parts.filter((part: Json) => part.toolCallId),
  };
}
