import assert from "node:assert/strict";
import { eventually } from "../../test/support/wait.ts";
import { withOutside } from "../outside.ts";

const purchases: unknown[] = [];
const jobs: { callbackUrl: string; token: string }[] = [];

async function library(request: Request, path: string): Promise<Response> {
  if (path === "/purchases") purchases.push(await request.json());
  if (path === "/exports") jobs.push(await request.json());
  return Response.json([]);
}

const options = {
  entry: "examples/research-agent/worker.ts",
  objects: { RESEARCH: "Research" },
  vars: { LIBRARY_URL: "https://library.example.com" },
};

await withOutside(options, library, async (server, provider) => {
  await server.restart({ vars: { PUBLIC_URL: server.url } });
  provider.on(
    "Who pollinates?",
    ["bees", "moths"].map((question) => ({ call: "research", input: { question } })),
    [{ call: "exportReport", input: { markdown: "# Pollinators" } }],
    "Here it is.",
  );
  provider.on("bees", [{ call: "buy", input: { paperId: "p1" } }], "Bees, by day.");
  provider.on("moths", [{ call: "search", input: { query: "moths" } }], "Moths, by night.");
  const ann = server.as("ann");
  await ann.put("/sessions/study");
  const sent = await ann.post("/sessions/study/messages", { text: "Who pollinates?" });

  const approval = await eventually(
    async () => (await ann.get("/sessions/study")).body.approvals[0],
  );
  assert.deepEqual(purchases, []);
  await ann.post(`/sessions/study/approvals/${approval.id}`, { approved: true });

  const { callbackUrl, token } = await eventually(() => jobs[0]);
  const output = { url: "https://library.example.com/report.pdf" };
  const headers = { Authorization: `Bearer ${token}` };
  const init = { method: "POST", headers, body: JSON.stringify({ output }) };
  assert.deepEqual(await (await fetch(callbackUrl, init)).json(), { status: "accepted" });

  const { body } = await ann.get(`/sessions/study/turns/${sent.body.turnId}?waitMs=30000`);
  assert.equal(body.message.parts.at(-1).text, "Here it is.");
  assert.deepEqual(purchases, [{ paperId: "p1" }]);
  assert.deepEqual(provider.problems, []);
});
console.log("examples/research-agent delegates, buys once it is approved, and hears its webhook.");
