import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { never, openAgent } from "../../support/agent.ts";

/** Ann owns the session, and Bob and Cy may write. */
async function builders({ background }) {
  const tools = (turn) => ({
    build: tool({
      inputSchema: z.object({}),
      execute: (_, call) => turn.call(call).defer({ timeoutMs: 60_000, background, start() {} }),
    }),
  });
  const agent = await openAgent({ tools });
  for (const userId of ["bob", "cy"])
    await agent.give({ type: "set-member", userId, role: "writer" });
  const [bob, cy] = ["bob", "cy"].map((id) => agent.session.as({ id }));
  return { ...agent, bob, cy };
}

test("W3b, R6c: a result's turn runs as the call's user, though another has continued the call's turn", async () => {
  const agent = await builders({ background: true });
  const users = [];
  agent.hooks.beforeReply = ({ user }) => void users.push(user.id);
  agent.steps.push([["build"]], never);
  await agent.bob.command({ type: "send", text: "Build it." });
  const { waits } = await agent.session.until(() => agent.steps.length === 0);
  await agent.give({ type: "stop" });
  await agent.give({ type: "continue" }, agent.cy);
  await agent.give({ type: "report-wait", waitId: waits[0].id, output: "built" });
  await agent.session.until(({ turns }) => turns[1]?.outcome);
  expect(users).toEqual(["bob", "cy", "bob"]);
});

test("A8, R6: a waiting turn whose user is removed is stopped, and not completed", async () => {
  const agent = await builders({ background: false });
  agent.steps.push([["build"]]);
  await agent.give({ type: "send", text: "Build it." }, agent.bob);
  await agent.give({ type: "remove-member", userId: "bob" });
  expect(await agent.view()).toMatchObject({ turns: [{ outcome: "stopped" }], waits: [] });
});
