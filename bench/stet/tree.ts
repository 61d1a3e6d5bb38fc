import { jsonSchema, tool } from "ai";
import { defineSession, type ReplyTurn } from "stet";
import { metered, withReadings } from "../harness/meter.ts";
import { childScript, type Script, WORK_RESULT } from "../harness/script.ts";
import { answer } from "./answer.ts";
import routes, { type Env } from "./worker.ts";

function scriptOf({ messages }: ReplyTurn<Env>): Script {
  const [part] = messages.findLast(({ role }) => role === "user")?.parts ?? [];
  return JSON.parse(part?.type === "text" ? part.text : "");
}

/** A metered Worker whose one tool delegates, defers or returns at once, as the script says. */
export class Chat extends metered(
  defineSession<Env>({
    agents: { worker: { reply: (turn) => answer(turn) } },
    reply(turn) {
      const script = scriptOf(turn);
      const work = tool({
        inputSchema: jsonSchema<{ index: number }>({ type: "object" }),
        async execute({ index }, options): Promise<unknown> {
          if (script.job) return turn.call(options).defer({ timeoutMs: 3_600_000, start() {} });
          if (!script.child) return WORK_RESULT;
          const text = JSON.stringify(childScript(script, index));
          return turn.call(options).delegate("worker", { text });
        },
      });
      return answer(turn, { work });
    },
  }),
) {}

export default withReadings(routes);
