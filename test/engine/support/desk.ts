import { isStepCount, streamText, tool } from "ai";
import { MockLanguageModelV4, simulateReadableStream } from "ai/test";
import * as z from "zod";
import { testSession } from "../../../src/testing/index.ts";
import type { Json } from "../../support/caller.ts";

export const CUSTOMER = { id: "cat", org: "acme" };
export const OPERATOR = { id: "olga", org: "acme", staff: true };
export const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

export const teams = (user: Json) => ({ team: user.org ?? null, operator: user.staff === true });

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

/** An input such as `refund {"cents":5}` makes that call. After a result, it says what that was. */
function answerTo(prompt: Json[]): Json[] {
  const { role, content } = prompt.at(-1);
  const last = content.findLast(({ text }: Json) => !text?.includes("went back")) ?? content.at(-1);
  const [, toolName, input] = (role === "user" && /^(\w+) (\{.*\})$/.exec(last.text)) || [];
  const finish = (unified: string) => ({ type: "finish", finishReason: { unified }, usage });
  if (toolName) {
    return [{ type: "tool-call", toolCallId: "c", toolName, input }, finish("tool-calls")];
  }
  if (last.text === "fail") return [{ type: "error", error: new Error("Broken.") }];
  const delta = role === "tool" ? `Result: ${last.output.type}` : "Hello.";
  const text = ["start", "delta", "end"].map((step) => ({ type: `text-${step}`, id: "t", delta }));
  return [...text, finish("stop")];
}

function toolsOf(turn: Json, world: Json) {
  const any = z.looseObject({});
  return {
    refund: tool({
      inputSchema: any,
      execute: async (input) => world.refunds.push({ ...input, by: turn.user.id }) && world.bank(),
    }),
    slow: tool({ inputSchema: any, execute: () => world.gate.promise }),
    remind: tool({ inputSchema: any, execute: (input, call) => turn.call(call).schedule(input) }),
    human: tool({
      inputSchema: any,
      execute: async ({ reason }, call) => (await turn.call(call).askForHuman(reason)) ?? "asked",
    }),
    pick: tool({ inputSchema: any, outputSchema: z.object({ bin: z.int() }) }),
  };
}

/** A customer's session with a support agent, on the real engine. */
export async function openDesk({ now, user = CUSTOMER, ...options }: Json = {}) {
  const prompts: Json[][] = [];
  const world = {
    callsAgain: false,
    refunds: [],
    bank: (): unknown => "paid",
    gate: Promise.withResolvers(),
  };
  const model = new MockLanguageModelV4({
    async doStream({ prompt }) {
      prompts.push(prompt);
      // Once, it answers a result as it answered the input.
      const repeats = world.callsAgain && prompt.at(-1)?.role === "tool";
      if (repeats) world.callsAgain = false;
      const chunks = answerTo(repeats ? prompt.slice(0, -2) : prompt);
      const delays = { initialDelayInMs: null, chunkDelayInMs: null };
      return { stream: simulateReadableStream({ chunks, ...delays }) };
    },
  });
  const reply = (turn: Json) =>
    streamText({
      model: turn.model(model),
      messages: turn.prompt,
      tools: turn.tools(toolsOf(turn, world), { human: "pure", slow: "pure" }),
      toolApproval: { refund: "user-approval" },
      stopWhen: isStepCount(5),
      onError() {},
    });
  const session: Json = await testSession({ reply, teams, ...options }, { user, now });
  const staff = session.as(OPERATOR);
  const settled = () => staff.until(({ status }: Json) => status !== "running");
  return {
    customer: session,
    staff,
    world,
    prompts,
    settled,
    /** All the text that the model was last given. */
    given: () => JSON.stringify(prompts.at(-1)),
    /** Sends, and gives the staff's view once nothing runs. */
    async say(text: string, who = session, more = {}) {
      await who.command({ type: "send", text, ...more });
      return settled();
    },
  };
}

export const textsOf = ({ messages }: Json): string[] =>
  messages.map(({ parts }: Json) => parts.map(({ text }: Json) => text ?? "").join(""));

export const refusalOf = (answer: Promise<unknown>) =>
  answer.then(
    () => "accepted",
    ({ code }) => code,
  );
