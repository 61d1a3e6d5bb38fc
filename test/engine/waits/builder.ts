import { tool } from "ai";
import * as z from "zod";
import { openAgent } from "../../support/agent.ts";

export const HOUR = 3_600_000;
export const build = (name = "app") => ["build", { name }];

/** An agent whose tool `build` defers. `jobs` holds what each `start` was given. */
export async function builder({ onStart, background, toModelOutput, ...options } = {}) {
  const jobs = [];
  const events = [];
  const tools = (turn) => ({
    build: tool({
      inputSchema: z.object({ name: z.string() }),
      outputSchema: z.object({ url: z.string() }),
      toModelOutput,
      execute: (_, call) =>
        turn.call(call).defer({
          timeoutMs: HOUR,
          background,
          start(wait) {
            jobs.push({ ...wait, key: turn.call(call).idempotencyKey });
            return onStart?.(wait);
          },
        }),
    }),
  });
  const agent = await openAgent({ tools, onEvent: (event) => void events.push(event), ...options });
  const withToken = (waitToken, command) =>
    agent.world.objectOf("test").enter((engine) => engine.command("test", { waitToken }, command));
  const report = async (body, { id, token } = jobs.at(-1)) => {
    const { status } = await withToken(token, { type: "report-wait", waitId: id, ...body });
    await agent.session.advance(0);
    await agent.atRest();
    return status;
  };
  const statuses = async () => (await agent.effects()).map(({ status }) => status);
  const cancelled = () =>
    events.filter(({ type }) => type === "wait.cancelled").map(({ data }) => data.waitId);
  return { ...agent, jobs, report, withToken, statuses, cancelled };
}

export const DONE = { output: { url: "https://app.test" } };
