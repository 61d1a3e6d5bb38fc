import { isStepCount, streamText, tool } from "ai";
import * as z from "zod";
import { readConfig } from "../../src/app/config.ts";
import { chooseModel } from "../../src/app/model.ts";
import { sessionOptions } from "../../src/app/session.ts";
import { agentTools, toolApproval } from "../../src/app/tools.ts";
import { defineSession } from "../../src/index.ts";

export { Directory, default, Quota } from "../../src/app/index.ts";

const replyWith = (model, toolsOf) => (turn) =>
  streamText({
    model: turn.model(chooseModel(model, { config: readConfig(turn.env), env: turn.env, turn })),
    messages: turn.prompt,
    tools: toolsOf(turn),
    toolApproval,
    stopWhen: isStepCount(9),
    onError() {},
  });

const jobTools = (turn) =>
  turn.tools({
    build: tool({
      inputSchema: z.object({ target: z.string() }),
      execute: (_input, call) => turn.call(call).defer({ timeoutMs: 3_600_000, start() {} }),
    }),
  });

/**
 * The ready-made Worker's session. One whose id starts with "job" has only a tool that defers its
 * result. Children use another model, and may delegate in their turn.
 */
export class Session extends defineSession((env) => {
  const options = sessionOptions(env);
  const job = replyWith(env.MODEL, jobTools);
  const child = replyWith("anthropic/claude-haiku-4-5-20251001", (turn) =>
    agentTools(turn, { notifyUrl: env.NOTIFY_URL, hasSubagents: true }),
  );
  return {
    ...options,
    reply: (turn) => (turn.sessionId.startsWith("job") ? job : options.reply)(turn),
    agents: { assistant: { ...options.agents.assistant, reply: child } },
  };
}) {}
