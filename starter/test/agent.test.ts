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

test("after a crash, the reply goes on from where it was cut off", async () => {
  const session = await testSession(agent({}));
  await session.command({ type: "send", text: "Hello" });
  await session.until(({ messages }) => JSON.stringify(messages).includes("Hello!"));
  await session.crash();
  await session.until(({ status }) => status === "crashed");

  await session.command({ type: "continue" });
  const { messages } = await session.until(({ status }) => status === "idle");
  const texts = messages.flatMap(({ parts }) => parts.filter((part) => part.type === "text"));
  expect(texts.map(({ text }) => text)).toEqual([
    "Hello",
    expect.stringMatching(/^Hello!/),
    expect.stringMatching(/^(?!Hello!).*dev\.vars/s),
  ]);
});
