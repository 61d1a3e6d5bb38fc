import { jsonSchema, tool } from "ai";
import { defineSession } from "stet";
import { WORK_RESULT } from "../harness/script.ts";
import { answer } from "./answer.ts";
import type { Env } from "./worker.ts";

export { default } from "./worker.ts";

const work = tool({ inputSchema: jsonSchema({ type: "object" }), execute: () => WORK_RESULT });

/** The minimal Worker with one tool, which is an effect. It goes on for as long as the model calls it. */
export class Chat extends defineSession<Env & { OPTIONS?: string }>((env) => ({
  ...JSON.parse(env.OPTIONS ?? "{}"),
  reply: (turn) => answer(turn, { work }),
})) {}
