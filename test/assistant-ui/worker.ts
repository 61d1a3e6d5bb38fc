import { isStepCount, streamText, tool } from "ai";
import { MockLanguageModelV4, simulateReadableStream } from "ai/test";
import { Hono } from "hono";
import * as z from "zod";
import { defineSession, jwtAuth, StetError, sessionRoutes } from "../../src/index.ts";

export { Directory } from "../../src/index.ts";

const directory = (env) => env.DIRECTORY;
const inputSchema = z.object({});
const never = () => new Promise(() => {});

/** It calls the tool, and says "Done." once it has a result. */
function modelThatCalls(toolName) {
  return new MockLanguageModelV4({
    async doStream({ prompt }) {
      const calls = prompt.at(-1).role !== "tool";
      const parts = calls
        ? [{ type: "tool-call", toolCallId: crypto.randomUUID(), toolName, input: "{}" }]
        : ["start", "delta", "end"].map((end) => ({
            type: `text-${end}`,
            id: "t",
            delta: "Done.",
          }));
      const finishReason = { unified: calls ? "tool-calls" : "stop" };
      const usage = { inputTokens: {}, outputTokens: {} };
      const chunks = [...parts, { type: "finish", finishReason, usage }];
      return { stream: simulateReadableStream({ chunks }) };
    },
  });
}

/** It starts to write a call of `draw`, and finishes once `/release` has been called. */
let release = () => {};
async function* drawing(input) {
  const call = { toolCallId: crypto.randomUUID(), toolName: "draw" };
  yield { type: "tool-input-start", ...call };
  yield { type: "tool-input-delta", ...call, inputTextDelta: '{ "title": "Sun", "words": "A bri' };
  await new Promise((resolve) => {
    release = resolve;
  });
  yield { type: "tool-input-available", ...call, input };
  yield { type: "tool-output-available", ...call, output: "drawn" };
}

const toolsOf = (turn) => ({
  pay: tool({ inputSchema, execute: () => "paid" }),
  ship: tool({ inputSchema, execute: never }),
  locate: tool({ inputSchema }),
  build: tool({
    inputSchema,
    execute: (_, options) => turn.call(options).defer({ timeoutMs: 600_000, start() {} }),
  }),
  delegate: tool({
    inputSchema,
    execute: (_, options) => turn.call(options).delegate("buyer", { text: "pay" }),
  }),
  write: tool({
    inputSchema,
    execute: (_, options) => turn.call(options).workspace.write("plan.md", "Go"),
  }),
});

async function* say(text, turn) {
  if (turn.metadata?.fails) throw new StetError("failed_precondition", "No reply today.");
  yield `Re: ${text}`;
  if (text === "hang" && turn.attempt === 1) await never();
}

/** An input that names a tool calls it. Any other is echoed, and "hang" then never ends. */
function reply(turn) {
  const tools = toolsOf(turn);
  const { text } = turn.prompt
    .flatMap(({ role, content }) => (role === "user" ? content : []))
    .findLast((part) => part.type === "text" && !part.text.startsWith("[Session note]"));
  if (text === "draw") return drawing(turn.metadata);
  if (!tools[text]) return say(text, turn);
  return streamText({
    model: turn.model(modelThatCalls(text)),
    messages: turn.prompt,
    tools: turn.tools(tools),
    toolApproval: { pay: "user-approval" },
    stopWhen: isStepCount(3),
  });
}

export class Session extends defineSession({
  directory,
  commitIntervalMs: 0,
  reply,
  agents: { buyer: { reply } },
}) {
  crash() {
    this.ctx.abort();
  }

  release() {
    release();
  }
}

const api = sessionRoutes({
  sessions: (env) => env.SESSIONS,
  directory,
  authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
});
api.post("/crash/:id", async (c) => {
  await c.env.SESSIONS.getByName(c.req.param("id"))
    .crash()
    .catch(() => {});
  return c.json({});
});
api.post("/release/:id", async (c) => {
  await c.env.SESSIONS.getByName(c.req.param("id")).release();
  return c.json({});
});

export default new Hono().route("/api", api);
