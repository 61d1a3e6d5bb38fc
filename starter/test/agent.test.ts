// stet/testing runs the real engine in this process, with no server.
import { testSession } from "stet/testing";
import { expect, test } from "vitest";
import { agent } from "../src/worker/agent.ts";

test("an email waits for approval, and is then sent once", async () => {
  const session = await testSession(agent({}));
  await session.command({ type: "send", text: "Send Ada an email" });
  const waiting = await session.until(({ status }) => status === "waiting");
  expect(waiting.effects).toEqual([]);

  const approvalId = waiting.approvals[0].id;
  await session.command({ type: "approve", approvalId, approved: true });
  const { effects } = await session.until(({ status }) => status === "idle");
  expect(effects).toMatchObject([{ status: "done" }]);
});

test("a revert after a crash lists what the agent forgot", async () => {
  const session = await testSession(agent({}));
  await session.command({ type: "send", text: "Tell me a story" });
  await session.until(({ messages }) => JSON.stringify(messages).includes("night 1"));
  await session.crash();
  await session.until(({ status }) => status === "crashed");

  const { discardedInputs } = await session.command({ type: "revert" });
  expect(discardedInputs).toMatchObject([{ parts: [{ text: "Tell me a story" }] }]);
});
