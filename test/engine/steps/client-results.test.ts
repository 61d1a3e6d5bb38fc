import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { openAgent } from "../../support/agent.ts";

test("P2, R8: a client's result keeps its toModelOutput when a steer changes the prompt in mid-run", async () => {
  const inputSchema = z.object({});
  const toModelOutput = ({ output }) => ({ type: "text", value: `In ${output.city}.` });
  const steer = async () => {
    await agent.session.command({ type: "send", text: "Be quick", whenBusy: "steer" });
    return "Seen.";
  };
  const agent = await openAgent({
    tools: () => ({
      where: tool({ inputSchema, outputSchema: z.any(), toModelOutput }),
      look: tool({ inputSchema, execute: steer }),
    }),
  });
  await agent.say("Where am I?", [["where"]], [["look"]]);
  const [{ toolCallId }] = await agent.calls();
  await agent.give({
    type: "tool-result",
    toolCallId,
    output: { city: "Oslo", street: "Storgata" },
  });
  expect(agent.given()).toContain("Be quick");
  expect(agent.results().map(({ text }) => text)).toEqual(["In Oslo.", "Seen."]);
});
