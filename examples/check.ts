// Runs each example against real workerd. Models and outside services are mocks on loopback.
import assert from "node:assert/strict";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { ROOT, runNode } from "../scripts/run.mjs";
import { sampleProject } from "../scripts/samples.ts";
import { RUNNER_SECRET, startProcess } from "../test/runners/remote/process.ts";
import { startProvider } from "../test/support/provider.ts";
import { type Server, startServer } from "../test/support/server.ts";
import { textOf } from "../test/support/watcher.ts";

/** Against the built package, as a user's compiler sees it. */
async function checkTypes(place: "worker" | "elsewhere", file: string): Promise<void> {
  const project = join(ROOT, "examples", "tsconfig.check.json");
  writeFileSync(project, sampleProject(place, [file]));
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
  const provider = await startProvider();
  provider.on("Refund order 7", [{ call: "refund", input: { orderId: "7" } }], "Refunded.");
  const refunds: unknown[] = [];
  async function fetchOutside(request: Request): Promise<Response> {
    const { pathname } = new URL(request.url);
    const body = await request.text();
    if (pathname !== "/refunds") {
      return fetch(new URL(pathname, provider.url), { method: "POST", body });
    }
    refunds.push({ ...JSON.parse(body), keyed: request.headers.has("Idempotency-Key") });
    return Response.json({});
  }
  const outside = serve({
    fetch: fetchOutside,
    hostname: "127.0.0.1",
    port: 0,
    overrideGlobalObjects: false,
  });
  await once(outside, "listening");
  const outboundTo = `http://127.0.0.1:${(outside.address() as { port: number }).port}`;
  const server = await startServer({
    entry: "examples/own-worker/worker.ts",
    objects: { CHAT: "Chat" },
    vars: { ANTHROPIC_API_KEY: "loopback-key", REFUND_URL: `${outboundTo}/refunds` },
    outboundTo,
  });
  try {
    const { watcher, turnId } = await send(server, "Refund order 7");
    const { approvals } = await watcher.until(({ status }) => status === "waiting");
    assert.deepEqual(refunds, []);
    await watcher.command({ type: "approve", approvalId: approvals[0]?.id, approved: true });
    const { messages, state } = await watcher.turnEnded(turnId);
    assert.equal(textOf(messages[1]), "Refunded.");
    assert.deepEqual(state, { refunded: ["7"] });
    assert.deepEqual(refunds, [{ orderId: "7", customer: "ann", keyed: true }]);
  } finally {
    await Promise.all([server.stop(), provider.stop()]);
    outside.close();
  }
  console.log("examples/own-worker refunds an order once, after approval.");
}

await runNode("scripts/build-package.mjs");
await checkTypes("worker", "own-worker/worker.ts");
await checkTypes("elsewhere", "node-runner/runner.ts");
await checkOwnWorker();
await checkRunner("examples/node-runner/runner.ts");
await checkRunner("examples/python-runner/runner.py");
await runNode("examples/use-chat/check.ts");
