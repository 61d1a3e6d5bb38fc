// Runs each example against real workerd. Models and outside services are mocks on loopback.
import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, runNode } from "../scripts/run.mjs";
import { sampleProject } from "../scripts/samples.ts";
import { RUNNER_SECRET, startProcess } from "../test/runners/remote/process.ts";
import { type Server, startServer } from "../test/support/server.ts";
import { textOf } from "../test/support/watcher.ts";
import { withOutside } from "./outside.ts";

/** Against the built package, as a user's compiler sees it. */
async function checkTypes(place: "worker" | "elsewhere", ...files: string[]): Promise<void> {
  const project = join(ROOT, "examples", "tsconfig.check.json");
  writeFileSync(project, sampleProject(place, files));
  process.once("exit", () => rmSync(project, { force: true }));
  await runNode("node_modules/typescript/bin/tsc", ["-p", project]);
}

async function send(server: Server, text: string) {
  const ann = server.as("ann");
  await ann.put("/sessions/example");
  const { turnId } = (await ann.post("/sessions/example/messages", { text })).body;
  return { turnId, watcher: await ann.watch("example") };
}

async function checkRunner(file: string): Promise<void> {
  const runner = await startProcess(file);
  try {
    const vars = { RUNNER_DISPATCH_URL: runner.url, RUNNER_SECRET };
    const server = await startServer();
    try {
      await server.restart({ vars: { ...vars, PUBLIC_URL: server.url } });
      const { watcher, turnId } = await send(server, "let it stand");
      const { messages, turns } = await watcher.turnEnded(turnId);
      assert.equal(turns[0]?.outcome, "completed");
      assert.match(textOf(messages[1]), /heard: let it stand$/);
    } finally {
      await server.stop();
    }
  } finally {
    await runner.kill();
  }
  console.log(`${file} answers a turn.`);
}

async function checkOwnWorker(): Promise<void> {
  const refunds: unknown[] = [];
  async function shop(request: Request): Promise<Response> {
    const body = (await request.json()) as object;
    refunds.push({ ...body, keyed: request.headers.has("Idempotency-Key") });
    return Response.json({});
  }
  const options = {
    entry: "examples/own-worker/worker.ts",
    objects: { CHAT: "Chat" },
    vars: { REFUND_URL: "https://shop.example.com/refunds" },
  };
  await withOutside(options, shop, async (server, provider) => {
    provider.on("Refund order 7", [{ call: "refund", input: { orderId: "7" } }], "Refunded.");
    const { watcher, turnId } = await send(server, "Refund order 7");
    const { approvals } = await watcher.until(({ status }) => status === "waiting");
    assert.deepEqual(refunds, []);
    await watcher.command({ type: "approve", approvalId: approvals[0]?.id, approved: true });
    const { messages, state } = await watcher.turnEnded(turnId);
    assert.equal(textOf(messages[1]), "Refunded.");
    assert.deepEqual(state, { refunded: ["7"] });
    assert.deepEqual(refunds, [{ orderId: "7", customer: "ann", keyed: true }]);
  });
  console.log("examples/own-worker refunds an order once, after approval.");
}

await runNode("scripts/build-package.mjs");
await checkTypes(
  "worker",
  "own-worker/worker.ts",
  "support-desk/worker.ts",
  "chat-platform/worker.ts",
  "research-agent/worker.ts",
);
await checkTypes("elsewhere", "node-runner/runner.ts");
await checkOwnWorker();
await checkRunner("examples/node-runner/runner.ts");
await checkRunner("examples/python-runner/runner.py");
for (const example of ["support-desk", "chat-platform", "research-agent", "use-chat"]) {
  await runNode(`examples/${example}/check.ts`);
}
