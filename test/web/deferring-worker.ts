import { streamText, tool } from "ai";
import * as z from "zod";
import { readConfig } from "../../src/app/config.ts";
import { chooseModel } from "../../src/app/model.ts";
import { sessionOptions } from "../../src/app/session.ts";
import { defineSession } from "../../src/index.ts";

export { Directory, default, Quota } from "../../src/app/index.ts";

/** The ready-made Worker's session. One whose id starts with "job" has only a tool that defers its result. */
export class Session extends defineSession((env) => {
  const options = sessionOptions(env);
  const build = (turn) =>
    tool({
      inputSchema: z.object({ target: z.string() }),
      execute: (_input, call) => turn.call(call).defer({ timeoutMs: 3_600_000, start() {} }),
    });
  return {
    ...options,
    reply: (turn) =>
      turn.sessionId.startsWith("job")
        ? streamText({
            model: turn.model(chooseModel(env.MODEL, { config: readConfig(env), env, turn })),
            messages: turn.prompt,
            tools: turn.tools({ build: build(turn) }),
          })
        : options.reply(turn),
  };
}) {}
