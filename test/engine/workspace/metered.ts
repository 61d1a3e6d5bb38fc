import { tool } from "ai";
import { Hono } from "hono";
import { z } from "zod";
import { metered, withReadings } from "../../../bench/harness/meter.ts";
import { defineSession, jwtAuth, sessionRoutes } from "../../../src/index.ts";

/** Each turn's one call makes the files of 2 KB that `metadata.make` names, or adds a line to `metadata.edit`. */
export class Session extends metered(
  defineSession({
    async *reply(turn) {
      const work = tool({
        inputSchema: z.object({}),
        async execute(_, options) {
          const { workspace } = turn.call(options);
          const { make: [from, to] = [0, 0], edit } = turn.metadata;
          for (let n = from; n < to; n++)
            workspace.write(`src/${n}.txt`, `${n}\n`.padEnd(2_048, "x"));
          if (edit) workspace.write(edit, `${await workspace.read(edit)}\n${turn.id}`);
          return "ok";
        },
      });
      await turn.tools({ work }, "pure").work.execute({}, { toolCallId: "call", messages: [] });
      yield "Done.";
    },
  }),
) {}

export default withReadings(
  new Hono().route(
    "/api",
    sessionRoutes({
      sessions: (env) => env.SESSIONS,
      authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
    }),
  ),
);
