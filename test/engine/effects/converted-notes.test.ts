import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { openAgent } from "../../support/agent.ts";

const pay = tool({
  inputSchema: z.object({}),
  execute: () => ({ order: "A-17", card: "4242" }),
  toModelOutput: ({ output }) => ({ type: "text", value: `Order ${output.order}.` }),
});
const tools = () => ({ pay });

test.for(["regenerate", "cut", "fork"])(
  "E3, M3: after a %s, a note gives an effect's output as toModelOutput made it",
  async (how) => {
    const agent = await openAgent({ tools, contextTokens: 2_000 });
    const { messageId } = await agent.say("Pay", [["pay"]]);
    const { baseSnapshotId: snapshotId } = await agent.view();
    if (how === "fork")
      await agent.session.command({ type: "fork", snapshotId, sessionId: "copy" });
    if (how === "cut") for (let left = 4; left > 0; left--) await agent.say("word ".repeat(600));
    else
      await agent.give(
        { type: "regenerate", messageId },
        agent.session.other(how === "fork" ? "copy" : "test"),
      );
    expect(agent.results()).toEqual([]);
    expect(agent.given()).toContain("Order A-17.");
    expect(agent.given()).not.toContain("4242");
  },
);

test("D1: an erasure removes that output too", async () => {
  const agent = await openAgent({ tools });
  await agent.say("Pay", [["pay"]]);
  await agent.session.command({ type: "erase", messageId: (await agent.view()).messages[1].id });
  expect(JSON.stringify(agent.sql.all("SELECT body FROM effects"))).not.toContain("A-17");
});
