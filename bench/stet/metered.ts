import { jsonSchema, tool } from "ai";
import { defineSession } from "stet";
import { metered, withReadings } from "../harness/meter.ts";
import { answer } from "./answer.ts";
import routes, { type Env } from "./worker.ts";

const save = tool({ inputSchema: jsonSchema({ type: "object" }), execute: () => "saved" });

/** The minimal Worker with a meter, a tool, and options that a workload chooses. */
export class Chat extends metered(
  defineSession<Env & { OPTIONS?: string }>((env) => ({
    ...JSON.parse(env.OPTIONS ?? "{}"),
    reply: (turn) => answer(turn, { save }, { isOneStep: true }),
  })),
) {}

export default withReadings(routes);
