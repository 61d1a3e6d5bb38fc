import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { startProvider } from "../support/provider.ts";
import { startServer } from "../support/server.ts";
import { eventually } from "../support/wait.ts";
import { textOf } from "../support/watcher.ts";
import { startReceiver } from "./receiver.ts";

const SECRET = `whsec_${btoa("a secret for signing events")}`;

async function start(vars = {}) {
  const server = await startServer({
    vars: { TURNS_PER_MINUTE: "0", ...vars },
    fixedLimits: { jobCheckMs: 1_000 },
  });
  onTestFinished(() => server.stop());
  return server;
}

async function hooked(status = () => 200) {
  const events = [];
  const receiver = await startReceiver((response, body) => {
    if (status() === 200) events.push(JSON.parse(body));
    response.writeHead(status()).end();
  });
  onTestFinished(receiver.stop);
  return { events, receiver, vars: { WEBHOOK_URL: receiver.url, WEBHOOK_SECRET: SECRET } };
}

async function scripted() {
  const provider = await startProvider();
  onTestFinished(() => provider.stop());
  return provider;
}

test("J2: with no request made, 100 schedules across 20 kills each start one turn", async () => {
  const provider = await scripted();
  const server = await start({ ...provider.vars("chat"), RECOVERY: "continue" });
  const ann = server.as("ann");
  const ids = Array.from({ length: 100 }, (_, index) => `s${index}`);
  const asked = (id) => provider.requests.some(({ input }) => input.endsWith(id));
  for (let start = 0; start < ids.length; start += 5) {
    const batch = ids.slice(start, start + 5);
    await Promise.all(batch.map((id) => ann.put(`/sessions/${id}`)));
    // The later ones are still waiting at this kill, and some at the next few.
    await Promise.all(
      batch.map((id, n) =>
        ann.post(`/sessions/${id}/schedules`, { text: id, inSeconds: 0.1 + n * n * 0.1 }),
      ),
    );
    // A kill comes just after a firing, while its turn and its neighbours' are being stored.
    await eventually(() => batch.some(asked));
    await server.kill();
  }
  const count = (id, table) => server.storage(id).query(`SELECT count(*) n FROM ${table}`)[0].n;
  for (const id of ids) await eventually(() => count(id, "schedules") === 0, 90_000);
  expect(ids.filter((id) => count(id, "turns") !== 1)).toEqual([]);
}, 400_000);

test("J3: events are signed, and outlast a receiver that is down and a kill", async () => {
  let status = 500;
  const { events, receiver, vars } = await hooked(() => status);
  const server = await start({ ...(await scripted()).vars("chat"), ...vars });
  const ann = server.as("ann");
  await ann.put("/sessions/s");
  const { turnId } = (await ann.post("/sessions/s/messages", { text: "Hi" })).body;
  const { body } = await ann.get(`/sessions/s/turns/${turnId}?waitMs=20000`);
  expect(textOf(body.message)).toBe("Done.");
  await eventually(() => receiver.requests.length >= 3);
  await server.kill();
  status = 200;
  await eventually(() => new Set(events.map(({ id }) => id)).size === 3, 90_000);
  for (const { body, headers } of receiver.requests) {
    const event = new Webhook(SECRET).verify(body, headers);
    expect(event).toMatchObject({ id: headers["webhook-id"], sessionId: "s" });
  }
});

test("the variables turn on teams, their tool, reminders and both time-outs", async () => {
  const provider = await scripted();
  const { events, vars } = await hooked();
  const server = await start({
    ...provider.vars("chat"),
    ...vars,
    TEAM_CLAIM: "org.id",
    OPERATOR_CLAIM: "roles=agent",
    APPROVAL_TIMEOUT_SECONDS: "0.2",
    RETENTION_DAYS: `${6 / 86_400}`,
  });
  provider.on("Forget", [{ call: "forget_notes", input: {} }]);
  provider.on("Later", [{ call: "remind", input: { text: "Ask for help", inSeconds: 0.1 } }]);
  provider.on("Ask for help", [{ call: "ask_for_human", input: { reason: "Stuck" } }]);
  const customer = server.as({ sub: "cat", org: { id: 7 }, roles: ["agents"] });
  const staff = server.as({ sub: "olga", org: { id: 7 }, roles: ["x", "agent"] });
  expect((await customer.put("/sessions/s")).body.role).toBe("customer");
  const watcher = await staff.watch("s");
  const { turnId } = (await customer.post("/sessions/s/messages", { text: "Forget" })).body;
  expect((await watcher.turnEnded(turnId)).messages[1].parts[1].state).toBe("output-denied");
  await customer.post("/sessions/s/messages", { text: "Later" });
  expect((await watcher.until(({ hold }) => hold)).hold).toEqual({ by: null });
  await staff.post("/sessions/s/takeover");
  await eventually(() => events.some(({ type }) => type === "session.deleted"), 90_000);
  expect((await staff.get("/sessions/s")).status).toBe(404);
});
