import { isStepCount, streamText, tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { openSession, resultsIn, scriptedModel } from "../../support/agent.ts";

test("W1: without turn.model, no step is stored between an approved call that defers and its result", async () => {
  const { model } = scriptedModel((prompt) => {
    const [result] = resultsIn(prompt);
    return result ? `The result is ${result.text}` : [["build"]];
  });
  const reply = (turn) => {
    const build = tool({
      inputSchema: z.object({}),
      execute: (_, call) => turn.call(call).defer({ timeoutMs: 60_000, start() {} }),
    });
    return streamText({
      model,
      messages: turn.prompt,
      tools: turn.tools({ build }),
      toolApproval: { build: "user-approval" },
      stopWhen: isStepCount(5),
      onError() {},
    });
  };
  const { session } = await openSession({ reply });
  await session.command({ type: "send", text: "Build it." });
  const [approval] = (await session.until(({ status }) => status === "waiting")).approvals;
  await session.command({ type: "approve", approvalId: approval.id, approved: true });
  const { waits } = await session.until(({ status, waits }) => status === "waiting" && waits[0]);
  await session.command({ type: "report-wait", waitId: waits[0].id, output: "built" });
  const { messages } = await session.until(({ status }) => status === "idle");
  expect(messages[1].parts.flatMap(({ text }) => text ?? [])).toEqual(["The result is built"]);
});
