import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { openAgent } from "../../support/agent.ts";
import { build, builder, DONE } from "./builder.ts";

const toModelOutput = ({ input }) => ({ type: "text", value: `Built ${input.name}.` });

test.for([
  ["while its turn waits", {}],
  ["in the background", { background: true }],
])(
  "W2: toModelOutput is applied to a result that comes %s, in later turns too",
  async ([, options]) => {
    const agent = await builder({ toModelOutput, ...options });
    await agent.say("Build it", [build()]);
    await agent.session.command({ type: "write-file", path: "plan.md", text: "Hurry." });
    await agent.report(DONE);
    await agent.say("Thanks");
    expect(agent.results().at(-1).text).toMatch(/^Built app\./);
    expect(agent.given()).toContain("plan.md");
    expect(agent.given()).not.toContain(DONE.output.url);
    expect(agent.given().includes("still running, in the background")).toBe(
      "background" in options,
    );
  },
);

test("W4: the model is told which of two calls was cancelled", async () => {
  const agent = await builder({ background: true });
  await agent.say("Build both", [build("app"), build("docs")]);
  await agent.session.command({ type: "cancel-wait", waitId: agent.jobs[1].id });
  await agent.say("Well?");
  expect(JSON.stringify(agent.prompts.at(-1).at(-1))).toMatch(/no longer waited for.*docs/);
});

test("W3, B3: a result that started no turn is told once after a regeneration", async () => {
  const agent = await builder({ background: true, limits: { unattendedFirings: 0 } });
  await agent.say("Build it", [build()]);
  const { messageId } = await agent.say("Meanwhile");
  await agent.report(DONE);
  await agent.give({ type: "regenerate", messageId });
  expect(agent.given().split(DONE.output.url)).toHaveLength(2);
});

test("M7: a result's turn whose model call is turned down has no usage", async () => {
  const agent = await builder({ background: true });
  await agent.say("Build it", [build()]);
  agent.steps.push(() => Promise.reject(Object.assign(new Error("No."), { statusCode: 401 })));
  await agent.report(DONE);
  const { outcome, usage } = (await agent.view()).turns.at(-1);
  expect([outcome, usage]).toEqual(["failed", undefined]);
});

test("W2: two tools whose results have the same text each get their own toModelOutput", async () => {
  const waitIds = [];
  const deferring = (turn, value) =>
    tool({
      inputSchema: z.object({}),
      execute: (_, call) =>
        turn.call(call).defer({ timeoutMs: 60_000, start: ({ id }) => void waitIds.push(id) }),
      toModelOutput: () => ({ type: "text", value }),
    });
  const agent = await openAgent({
    tools: (turn) => ({ pack: deferring(turn, "Packed."), ship: deferring(turn, "Shipped.") }),
  });
  await agent.say("Go", [["pack"], ["ship"]]);
  for (const waitId of waitIds) await agent.give({ type: "report-wait", waitId, ...DONE });
  expect(agent.results().map(({ text }) => text)).toEqual(["Packed.", "Shipped."]);
});
