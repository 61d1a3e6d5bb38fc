import { isStepCount, streamText, tool } from "ai";
import * as z from "zod";
import { never, openAgent, resultsIn, scriptedModel } from "../../support/agent.ts";

export const ask = (task) => ["ask", { task }];

/**
 * A lead and its workers. A worker's task is words: `buy:x` calls `buy`, `approve:x` calls a tool that
 * needs approval, `ask:x` delegates, `gate` waits for the test, and `pick` calls a client's tool.
 */
export async function team(options = {}) {
  const bought = [];
  const gates = [];
  const jobs = [];
  const item = z.object({ item: z.string() });
  const tools = (turn) => ({
    ask: tool({
      inputSchema: z.object({ task: z.string() }),
      execute: ({ task }, call) => turn.call(call).delegate("worker", { text: task }),
    }),
    buy: tool({ inputSchema: item, execute: ({ item }) => `Order ${bought.push(item)}` }),
    approve: tool({ inputSchema: item, execute: ({ item }) => `Order ${bought.push(item)}` }),
    pick: tool({ inputSchema: item }),
    hang: tool({ inputSchema: z.object({}), execute: never }),
    job: tool({
      inputSchema: item,
      execute: (_, call) =>
        turn.call(call).defer({ timeoutMs: 600_000, start: ({ id }) => void jobs.push(id) }),
    }),
  });
  const worker = scriptedModel(async (prompt) => {
    const results = resultsIn(prompt);
    const words = prompt[0].content[0].text.split(" ");
    const [name, ...rest] =
      words.filter((word) => word.includes(":"))[results.length]?.split(":") ?? [];
    if (name === "ask") return [ask(rest.join(":").replaceAll("+", " "))];
    if (name) return [[name, { item: rest[0] }]];
    if (words.includes("gate")) await new Promise((open) => gates.push(open));
    return `Answer to ${words[0]}: ${results.map(({ text }) => text).join(", ")}`;
  });
  const reply = (turn) =>
    streamText({
      model: turn.model(worker.model),
      messages: turn.prompt,
      tools: turn.tools(tools(turn), options.kinds),
      toolApproval: { approve: "user-approval" },
      stopWhen: isStepCount(20),
      onError() {},
    });
  const agent = await openAgent({ tools, agents: { worker: { reply } }, ...options });
  const until = (test) => agent.session.until(test);
  const start = (...calls) => {
    agent.steps.push(calls);
    return agent.session.command({ type: "send", text: "Go" });
  };
  const idle = () => until(({ status }) => status === "idle");
  const childOf = async (index = 0) =>
    agent.session.other((await agent.view()).waits[index].sessionId);
  const answers = () =>
    agent.results().map(({ text, type }) => (type === "json" ? JSON.parse(text).text : text));
  return { ...agent, bought, gates, jobs, worker, until, start, idle, childOf, answers };
}
