import { tool } from "ai";
import * as z from "zod";
import { never, openAgent, scriptedModel } from "../support/agent.ts";
import type { Json } from "../support/caller.ts";

export const CUSTOMER = { id: "cat", org: "acme" };
export const OPERATOR = { id: "olga", org: "acme", staff: true };
export const STARTED_AT = Date.parse("2027-01-01T09:00:00Z");
export const FILE_TEXT = "A line of the manual.\n".repeat(13_000);

/** A customer's support agent. `restore` holds the SQL of a stored session for it to open. */
export async function openBusyAgent({ restore, now = STARTED_AT }: Json = {}) {
  const ran: string[] = [];
  const acting = (name: string, result: () => unknown) =>
    tool({ inputSchema: z.looseObject({}), execute: () => ran.push(name) && result() });
  const agent = await openAgent({
    start: { user: CUSTOMER, now, restore },
    teams: (user: Json) => ({ team: user.org, operator: user.staff === true }),
    summarize: scriptedModel(() => "The order is A-17.").model,
    tools: () => ({
      charge: acting("charge", () => "charged"),
      refund: acting("refund", () => "refunded"),
      ship: acting("ship", never),
    }),
    call: { toolApproval: { refund: "user-approval" } },
  });
  return { ...agent, ran, staff: agent.session.as(OPERATOR) };
}

/** Leaves a summary, a file, two parked approvals, a queued input, a due schedule and a crashed turn. */
export async function fillBusySession() {
  const agent = await openBusyAgent();
  const { session, staff } = agent;
  await agent.say("My order is A-17", [["charge", { cents: 5 }]]);
  const url = `data:text/plain;base64,${btoa(FILE_TEXT)}`;
  await agent.give({ type: "send", parts: [{ type: "file", mediaType: "text/plain", url }] });
  await agent.say("Thanks");
  await staff.command({ type: "summarize" });
  await staff.until(({ context }: Json) => context.summary);
  await agent.say("Refund 1", [["refund", { cents: 1 }]]);
  await agent.say("Refund 2", [["refund", { cents: 2 }]]);
  await agent.say("Refund 3", [["refund", { cents: 3 }]]);
  await agent.say("Hello?");
  const parked = (await agent.view(staff)).approvals.filter(({ parked }: Json) => parked);
  await agent.give({ type: "approve", approvalId: parked[0].id, approved: true }, staff);
  await staff.command({ type: "rename", title: "Likely fraud" });
  await staff.command({ type: "schedule", text: "Follow up", inSeconds: 5 });
  agent.steps.push([["ship", {}]]);
  await session.command({ type: "send", text: "Ship it" });
  await session.until(() => agent.ran.includes("ship"));
  await session.command({ type: "send", text: "Queued" });
  await staff.command({ type: "approve", approvalId: parked[1].id, approved: true });
  await session.advance(6_000);
  await session.crash();
  await staff.until(({ status }: Json) => status === "crashed");
  return agent;
}
