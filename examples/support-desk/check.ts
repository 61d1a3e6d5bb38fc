import assert from "node:assert/strict";
import { eventually } from "../../test/support/wait.ts";
import { withOutside } from "../outside.ts";

const refunds: string[] = [];

function shop(request: Request, path: string): Response {
  if (request.method === "POST") refunds.push(path);
  return Response.json({ customer: "customer", status: "lost", cents: 500, fraudScore: 0.1 });
}

const options = {
  entry: "examples/support-desk/worker.ts",
  objects: { DESK: "Desk", DIRECTORY: "Directory" },
  vars: { SHOP_URL: "https://shop.example.com" },
};

await withOutside(options, shop, async (server, provider) => {
  provider.on("Refund order 7", [{ call: "refund", input: { orderId: "7" } }], "Refunded.");
  const customer = server.as({ sub: "customer", shop: "books" });
  const staff = server.as({ sub: "staff", shop: "books", staff: true });
  const listed = async (filter: string) =>
    (await staff.get(`/team/sessions?${filter}`)).body.sessions;
  await customer.put("/sessions/case");
  const sent = await customer.post("/sessions/case/messages", { text: "Refund order 7" });

  const { id } = await eventually(async () => (await listed("needsAttention=true"))[0]);
  const { approvals } = (await staff.get(`/sessions/${id}`)).body;
  await staff.post(`/sessions/${id}/approvals/${approvals[0].id}`, { approved: true });
  const { body } = await customer.get(`/sessions/case/turns/${sent.body.turnId}?waitMs=30000`);
  assert.equal(body.message.parts.at(-1).text, "Refunded.");
  assert.deepEqual(refunds, ["/orders/7/refund"]);

  for (const session of await listed("user=customer"))
    await staff.delete(`/sessions/${session.id}`);
  await eventually(async () => (await listed("user=customer")).length === 0);
});
console.log("examples/support-desk lists a refund for staff, and makes it once they approve.");
