import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startProvider } from "../support/provider.ts";
import { type Server, startServer } from "../support/server.ts";
import { TEST_SECRET } from "../support/tokens.ts";

const NOWHERE = "http://127.0.0.1:9/";
let server: Server;
let previous = {};

beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

async function runWith(vars: Record<string, string | undefined>) {
  const unset = Object.fromEntries(Object.keys(previous).map((name) => [name, undefined]));
  previous = vars;
  await server.restart({ vars: { ...unset, AUTH_SECRET: TEST_SECRET, ...vars } });
}

test("every bad value is named, on every route, and is not shown", async () => {
  const vars = {
    MODEL: "antropic/hush",
    MODEL_BASE_URL: "hush",
    AGENT_URL: "ftp://hush",
    AGENT_PROTOCOL: "hush",
    RUNNER_DISPATCH_URL: "hush",
    PUBLIC_URL: "hush",
    RECOVERY: "hush",
    SNAPSHOT_EVERY: "-1",
    AUTH_JWKS_URL: "hush",
    ALLOWED_ORIGINS: "https://hush.example/",
    TURNS_PER_MINUTE: "1.5",
    NOTIFY_URL: "hush",
    LOCATION_HINT: "hush",
    JURISDICTION: "hush",
  };
  await runWith(vars);
  for (const path of ["/health", "/me", "/sessions/any"]) {
    const { status, body } = await server.as("ann").get(path);
    expect([status, body.error.code]).toEqual([503, "unavailable"]);
    for (const name of Object.keys(vars)) expect(body.error.message).toContain(`${name} must`);
    expect(body.error.message).not.toContain("hush");
  }
});

test.each([
  [{ MODEL: "openai/" }, "MODEL must"],
  [{ MODEL: "anthropic/claude" }, "needs MODEL_API_KEY"],
  [{ MODEL: "openai-compatible/llama" }, "needs MODEL_BASE_URL"],
  [{ MODEL: "workers-ai/@cf/meta/llama" }, "binding named AI"],
  [{ RUNNER_DISPATCH_URL: NOWHERE, PUBLIC_URL: NOWHERE }, "needs RUNNER_SECRET"],
  [{ RUNNER_DISPATCH_URL: NOWHERE, RUNNER_SECRET: "s" }, "needs PUBLIC_URL"],
  [{ RUNNER_DISPATCH_URL: NOWHERE, AGENT_URL: NOWHERE }, "AGENT_URL or RUNNER_DISPATCH_URL"],
  [{ AUTH_JWKS_URL: NOWHERE }, "AUTH_SECRET or AUTH_JWKS_URL"],
  [{ AUTH_JWKS_URL: NOWHERE, AUTH_SECRET: undefined, AUTH_ISSUER: "i" }, "needs AUTH_AUDIENCE"],
])("%j is refused with: %s", async (vars, problem) => {
  await runWith(vars);
  const error = { code: "unavailable", message: expect.stringContaining(problem) };
  expect(await server.as("ann").put("/sessions/any")).toMatchObject({
    status: 503,
    body: { error },
  });
});

test("an empty variable is an unset one", async () => {
  await runWith({ MODEL: "", RECOVERY: "", NOTIFY_URL: "", AUTH_JWKS_URL: "" });
  expect((await server.as("ann").get("/me")).body.model).toBe("demo");
});

test("S1: SNAPSHOT_EVERY=0 takes no snapshot after a turn", async () => {
  await runWith({ SNAPSHOT_EVERY: "0" });
  const ann = server.as("ann");
  await ann.put("/sessions/sparse");
  const { body } = await ann.post("/sessions/sparse/messages", { text: "remember this" });
  const view = await (await ann.watch("sparse")).turnEnded(body.turnId);
  expect(view.snapshots).toHaveLength(1);
});

test("C4: RECOVERY=continue finishes a turn after a kill, unasked", async () => {
  const provider = await startProvider();
  onTestFinished(() => provider.stop());
  provider.on("Go", { blocks: [{ text: ["Half", " of it."] }], holdAfter: "Half" }, "The rest.");
  await runWith({ ...provider.vars("chat"), RECOVERY: "continue" });
  const ann = server.as("ann");
  await ann.put("/sessions/resumed");
  const watcher = await ann.watch("resumed");
  await watcher.command({ type: "send", text: "Go" });
  await watcher.until(({ messages }) => JSON.stringify(messages).includes("Half"));
  await server.kill();
  const after = await ann.watch("resumed");
  const view = await after.until(({ turns }) => turns[0]?.outcome === "completed");
  expect(view.turns[0]?.attempts).toBe(2);
});
