import { afterAll, beforeAll, expect, test } from "vitest";
import { spansIn } from "../../src/core/protocol/otlp.ts";
import { startProvider } from "../support/provider.ts";
import { startServer } from "../support/server.ts";
import { eventually } from "../support/wait.ts";
import { startReceiver } from "./receiver.ts";

const [TRACE_ID, CALLER_SPAN_ID] = ["ab".repeat(16), "cd".repeat(8)];

let [server, provider, collector, gateway, user] = [];
const paths = new Set();
beforeAll(async () => {
  provider = await startProvider();
  collector = await startReceiver((response) => paths.add(response.end("{}").req.url));
  gateway = await startReceiver((response) => response.writeHead(504).end("PRIVATE-gateway"));
  const vars = {
    ...provider.vars("chat"),
    MODEL_API_KEY: "PRIVATE-model-key",
    NOTIFY_URL: gateway.url,
    SUBAGENTS: "on",
    OTEL_EXPORTER_OTLP_ENDPOINT: `${collector.url}otlp`,
    OTEL_EXPORTER_OTLP_HEADERS: "authorization=Bearer%20PRIVATE-collector-key,x-team=on=call",
  };
  server = await startServer({ vars });
  user = server.as({ sub: "PRIVATE-user", email: "PRIVATE-claim" });
});
afterAll(async () => {
  await Promise.all([server.stop(), provider.stop()]);
  for (const receiver of [collector, gateway]) receiver.stop();
});

const received = () => collector.requests.flatMap(({ body }) => spansIn(JSON.parse(body)));

/** Waits for the collector to get the turn's own span. */
const spanOf = ({ turnId }) =>
  eventually(() =>
    received().find(
      (span) => span.name === "invoke_agent" && JSON.stringify(span).includes(turnId),
    ),
  );

test("X3: the Worker sends a turn's trace to the collector, with its headers, under the request's traceparent", async () => {
  await user.put("/sessions/joined");
  const traceparent = `00-${TRACE_ID}-${CALLER_SPAN_ID}-01`;
  const sent = await user.call(
    "POST",
    "/sessions/joined/messages",
    { text: "Hi" },
    { traceparent },
  );

  const turn = await spanOf(sent.body);
  expect(turn).toMatchObject({ traceId: TRACE_ID, parentSpanId: CALLER_SPAN_ID });
  expect(received().filter(({ parentSpanId }) => parentSpanId === turn.spanId)).toMatchObject([
    { traceId: TRACE_ID, name: expect.stringMatching(/^chat /) },
  ]);
  expect([...paths]).toEqual(["/otlp/v1/traces"]);
  expect(collector.requests[0].headers).toMatchObject({
    "content-type": "application/json",
    authorization: "Bearer PRIVATE-collector-key",
    "x-team": "on=call",
  });

  const next = await user.post("/sessions/joined/messages", { text: "Hi again" });
  expect((await spanOf(next.body)).traceId).not.toBe(TRACE_ID);
});

test("A7: a collector gets no credential, claim or text, from a reply, a child, a tool or a failure", async () => {
  await user.put("/sessions/s");
  const watcher = await user.watch("s");
  const send = async (text) => (await user.post("/sessions/s/messages", { text })).body;
  provider.script = () => "PRIVATE-reply";
  provider.on(
    "PRIVATE-refused",
    ...Array(5).fill({ status: 400, message: "Cannot take PRIVATE-refused" }),
  );
  provider.on("PRIVATE-ask", [{ call: "delegate", input: { task: "PRIVATE-task" } }]);
  provider.on("PRIVATE-tell", [{ call: "notify", input: { text: "PRIVATE-call" } }]);

  expect((await spanOf(await send("PRIVATE-refused"))).status).toMatchObject({ code: 2 });
  await spanOf(await send("PRIVATE-ask"));
  const told = await send("PRIVATE-tell");
  const { approvals } = await watcher.until(({ approvals }) => approvals.length > 0);
  await user.post(`/sessions/s/approvals/${approvals[0].id}`, {
    approved: true,
    reason: "PRIVATE-reason",
  });
  await spanOf(told);
  await eventually(() => received().some(({ name }) => name === "invoke_agent assistant"));
  await watcher.close();

  expect(received().map(({ name }) => name)).toEqual(
    expect.arrayContaining(["execute_tool delegate", "execute_tool notify", "approval"]),
  );
  const everything = collector.requests.map(({ body }) => body).join("\n") + server.logs.join("\n");
  expect(everything.match(/.{0,80}PRIVATE.{0,40}/)?.[0]).toBeUndefined();
  expect(everything).not.toContain(user.token);
});
