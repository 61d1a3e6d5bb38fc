import { tool } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { openAgent } from "../../support/agent.ts";
import type { Json } from "../../support/json.ts";
import { exportOf, importAs } from "../workspace/copies.ts";

const pay = (to: string): Json => [["pay", { to }]];
const payees = ({ effects }: Json) => effects.map(({ input }: Json) => input?.to ?? "erased");

/** One turn that pays "before", takes a steer, and pays "after". */
async function steeredTurn() {
  const agent = await openAgent({
    tools: () => ({
      pay: tool({ inputSchema: z.object({ to: z.string() }), execute: () => "paid" }),
    }),
  });
  const steered = async () => {
    await agent.session.command({ type: "send", id: "steer", text: "more", whenBusy: "steer" });
    return pay("before");
  };
  await agent.say("go", steered, pay("after"));
  return agent;
}

test("E10: an effect from before a steer stays remembered if a regeneration replayed it and is forgotten", async () => {
  const { steps, give, view, calls } = await steeredTurn();
  const again = async () =>
    (await give({ type: "regenerate", messageId: (await view()).messages.at(-1).id })).receipt;
  steps.push(pay("before"));
  expect(payees(await again())).toEqual(["after"]);
  expect(await calls()).toMatchObject([{ replayed: true }]);
  expect(payees(await again())).toEqual(["after"]);
});

test("E10: an erased reply before a steer keeps its own effects remembered, and no others", async () => {
  const { give, view } = await steeredTurn();
  await give({ type: "erase", messageId: (await view()).messages[1].id });
  const { receipt } = await give({ type: "edit", messageId: "steer", text: "less" });
  expect(payees(receipt)).toEqual(["after"]);
});

test.each(["fork", "import"])(
  "E10: the copy that %s makes forgets the effects after a steer that was edited",
  async (kind) => {
    const { session, world, give, view } = await steeredTurn();
    await give({ type: "edit", messageId: "steer", text: "less" });
    if (kind === "import") await importAs(world, "copy", await exportOf(world, "test"));
    else await give({ type: "fork", snapshotId: (await view()).baseSnapshotId, sessionId: "copy" });
    const copy = session.other("copy");
    const { baseSnapshotId: snapshotId } = await view(copy);
    expect(payees(await copy.command({ type: "revert", snapshotId, dryRun: true }))).toEqual([
      "after",
    ]);
  },
);
