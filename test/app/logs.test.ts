import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { startProvider } from "../support/provider.ts";
import { startServer } from "../support/server.ts";
import { eventually } from "../support/wait.ts";
import { startReceiver } from "./receiver.ts";

let [server, provider, tail, gateway] = [];
beforeAll(async () => {
  provider = await startProvider();
  tail = await startReceiver((response) => response.end());
  gateway = await startReceiver((response) => response.writeHead(504).end());
  const vars = { ...provider.vars("chat"), NOTIFY_URL: gateway.url };
  server = await startServer({ vars, tailTo: tail.url });
});
afterAll(async () => {
  await Promise.all([server.stop(), provider.stop()]);
  for (const receiver of [tail, gateway]) receiver.stop();
});

const traces = () => tail.requests.map(({ body }) => body).join("\n");
const asTicket = (ticket) => server.as({ token: ticket });

test("A7: a tail Worker gets no live credential, claim or text, from any transport or failure", async () => {
  const user = server.as({ sub: "PRIVATE-user", email: "PRIVATE-claim" });
  const client = createClient({ url: `${server.url}/api`, token: user.token });
  const [list, session] = [client.sessions(), client.session("s", { create: true })];
  const ended = async (text) => {
    const { turnId } = await session.send(text);
    return eventually(() =>
      session.current.view.turns.find(({ id, outcome }) => id === turnId && outcome),
    );
  };
  provider.script = () => "PRIVATE-reply";
  await ended("PRIVATE-input");
  const { token } = await session.command({ type: "share" });
  const shared = createClient({ url: `${server.url}/api`, token }).session("s");

  provider.on(
    "PRIVATE-refused",
    ...Array(5).fill({ status: 400, message: "Cannot take PRIVATE-refused" }),
  );
  expect((await ended("PRIVATE-refused")).error.message).toBe("Cannot take PRIVATE-refused");
  provider.on("PRIVATE-garbled", { events: [{ choices: "PRIVATE-chunk" }] });
  expect((await ended("PRIVATE-garbled")).outcome).toBe("failed");
  provider.on("PRIVATE-tell", [{ call: "notify", input: { text: "PRIVATE-call" } }]);
  const told = ended("PRIVATE-tell");
  const { id } = await eventually(() => session.current.view.approvals[0]);
  await session.command({ type: "approve", approvalId: id, approved: true });
  await told;

  const parts = [{ type: "text", text: "PRIVATE-chat" }];
  await user.post("/chat", { id: "s", messages: [{ id: "c", role: "user", parts }] });
  const messages = [{ id: "g", role: "user", content: "PRIVATE-agui" }];
  await user.post("/agui", { threadId: "s", runId: "r", messages });
  await (await user.fetch("/sessions/s/events")).body.cancel();
  await user.post("/sessions/copy/import", (await user.get("/sessions/s/export")).body);
  await eventually(() => list.current.sessions?.length === 2 && shared.current.view);
  for (const live of [list, session, shared]) live.close();

  const tickets = () => [...new Set(traces().match(/stet_ticket_[\w.-]+/g))];
  await eventually(() => /tool-threw/.test(traces()) && /copy\/import/.test(traces()));
  await eventually(() => tickets().length >= 3);
  const everything = decodeURI(traces().replace(/%(?!22|7B|7D)/g, "")) + server.logs.join("\n");
  expect(everything.match(/.{0,80}PRIVATE.{0,40}/)?.[0]).toBeUndefined();
  for (const secret of [user.token, token]) expect(everything).not.toContain(secret);
  for (const ticket of tickets()) {
    for (const path of ["/sessions/s/ws", "/directory/ws"]) {
      await expect(asTicket(ticket).socket(path)).rejects.toMatchObject({ status: 401 });
    }
  }
});

test.concurrent("A7: a ticket opens one socket, on its own session, with the token's claims and expiry", async () => {
  const ann = server.as({ sub: "ann", exp: Math.ceil(Date.now() / 1000) + 4 });
  await Promise.all([ann.put("/sessions/mine"), ann.put("/sessions/other")]);
  const holder = asTicket((await ann.post("/sessions/mine/ticket")).body.ticket);
  expect((await holder.get("/sessions/mine")).status).toBe(401);
  await expect(holder.watch("other")).rejects.toMatchObject({ status: 401 });
  const watcher = await holder.watch("mine", { browser: true });
  expect(watcher.view.role).toBe("owner");
  await expect(holder.watch("mine")).rejects.toMatchObject({ status: 401 });
  expect((await watcher.frame(({ type }) => type === "error")).error.code).toBe("unauthenticated");
  expect((await server.as("eve").post("/sessions/mine/ticket")).status).toBe(404);
});

test.concurrent("A2: a /chat reply outlasts the token that asked for it", async () => {
  const exp = Math.ceil(Date.now() / 1000) + 3;
  const brief = server.as({ sub: "ann", exp });
  provider.on("Slow", { blocks: [{ text: ["One", " two"] }], holdAfter: "One" });
  const messages = [{ id: "m", role: "user", parts: [{ type: "text", text: "Slow" }] }];
  const answer = brief.post("/chat", { id: "slow", messages });
  const request = await provider.request("Slow");
  await eventually(async () => (await brief.get("/me")).status === 401);
  request.release();
  expect((await answer).body).toMatch(/" two".*"finishReason":"stop"/s);
});

test.each(["wrangler.toml", "examples/own-worker/wrangler.toml", "README.md"])(
  "A7: %s keeps request logs off",
  (file) => {
    expect(readFileSync(file, "utf8")).toContain("[observability.logs]\ninvocation_logs = false");
  },
);
