import { expect, onTestFinished, test } from "vitest";
import { placed } from "../../src/actors/placement.ts";
import { bundleWorker } from "../support/bundle.ts";
import { type ServerOptions, startServer } from "../support/server.ts";
import { eventually } from "../support/wait.ts";
import { textOf } from "../support/watcher.ts";

const PLACE = { LOCATION_HINT: "weur", JURISDICTION: "eu" };

/** Nothing listens here, so only a binding can carry a request for it. */
const NOWHERE = "http://127.0.0.1:9/turns";

async function start(options: ServerOptions) {
  const server = await startServer(options);
  onTestFinished(() => server.stop());
  const ann = server.as("ann");
  await ann.put("/sessions/one");
  const watcher = await ann.watch("one");
  async function ask(text: string): Promise<string> {
    const { turnId } = (await ann.post("/sessions/one/messages", { text })).body;
    return textOf((await watcher.turnEnded(turnId)).messages.at(-1));
  }
  return { server, ann, ask };
}

test("every object is asked for in the place that the variables name", async () => {
  const { server, ann } = await start({ entry: "test/app/placed-worker.ts", vars: PLACE });
  await ann.post("/sessions/one/messages", { text: "A note.", reply: false });
  await eventually(async () => (await ann.get("/sessions")).body.sessions.length === 1);
  const asked = server.records
    .filter(({ event }) => event === "stub")
    .map(({ binding, jurisdiction, locationHint }) => `${binding} ${jurisdiction} ${locationHint}`);
  expect(new Set(asked)).toEqual(
    new Set(["SESSIONS eu weur", "DIRECTORY eu weur", "QUOTA eu weur"]),
  );
});

test("the same variables work on local workerd, which has no jurisdictions", async () => {
  const { ann } = await start({ vars: PLACE });
  const snapshotId = (await ann.get("/sessions/one")).body.baseSnapshotId;
  expect((await ann.post("/sessions/one/fork", { snapshotId })).status).toBe(200);
  await eventually(async () => (await ann.get("/sessions")).body.sessions.length === 2);
});

test("a jurisdiction that is refused or misspelt never falls back to none", () => {
  const binding = {
    jurisdiction() {
      throw new Error("No such jurisdiction.");
    },
  };
  expect(() => placed(binding, { jurisdiction: "eu" })).toThrow("No such jurisdiction.");
  expect(() => placed(binding, { jurisdicton: "eu" })).toThrow(/jurisdicton/);
});

test("a service binding named AGENT carries the agent's requests", async () => {
  const AGENT = `export default { fetch({ url }) {
    const chunks = [
      { type: "text-start", id: "t" },
      { type: "text-delta", id: "t", delta: "The binding got " + url },
      { type: "text-end", id: "t" },
      { type: "finish" },
    ];
    return new Response(chunks.map((chunk) => "data: " + JSON.stringify(chunk) + "\\n\\n").join(""));
  } };`;
  const { ask } = await start({ services: { AGENT }, vars: { AGENT_URL: NOWHERE } });
  expect(await ask("Hi")).toBe(`The binding got ${NOWHERE}`);
});

test("A6: a service binding named RUNNER carries signed dispatches", async () => {
  const RUNNER = `export default { async fetch(request) {
    const { sessionId } = await request.json();
    const signed = request.headers.has("webhook-signature");
    console.log(JSON.stringify({ event: "dispatched", url: request.url, sessionId, signed }));
    return new Response(null, { status: 202 });
  } };`;
  const vars = { RUNNER_DISPATCH_URL: NOWHERE, RUNNER_SECRET: "secret", PUBLIC_URL: NOWHERE };
  const { server, ann } = await start({ services: { RUNNER }, vars });
  await ann.post("/sessions/one/messages", { text: "Hi" });
  const line = await eventually(() => server.records.find(({ event }) => event === "dispatched"));
  expect(line).toEqual({ event: "dispatched", url: NOWHERE, sessionId: "one", signed: true });
});

test("A6: a runner that is a Worker answers its whole turn through that binding", async () => {
  const services = { RUNNER: await bundleWorker("test/app/runner-worker.ts") };
  const vars = { RUNNER_DISPATCH_URL: NOWHERE, RUNNER_SECRET: "secret" };
  const { ann } = await start({ services, vars, originVar: "PUBLIC_URL" });
  for (const text of ["Hi", "Again"]) {
    const { turnId } = (await ann.post("/sessions/one/messages", { text })).body;
    const { turn, message } = (await ann.get(`/sessions/one/turns/${turnId}?waitMs=30000`)).body;
    expect([turn.outcome, message.parts[0].text]).toEqual(["completed", "One two"]);
  }
});

test.each(["secret", "recovry", "protocol", "location"])(
  "the log names a wrong option that only a request brings out: %s",
  async (MISTAKE) => {
    const server = await startServer({
      entry: "test/app/misconfigured-worker.ts",
      objects: { SESSIONS: "Session" },
      vars: { MISTAKE },
    });
    onTestFinished(() => server.stop());
    expect((await fetch(`${server.url}/sessions/one`, { method: "PUT" })).status).toBe(503);
    const { cause } = await eventually(() => server.records.find(({ event }) => event === "fault"));
    expect(cause.split(" at ")[0]).toContain(MISTAKE);
  },
);
