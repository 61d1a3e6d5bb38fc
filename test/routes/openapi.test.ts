import { Ajv2020 } from "ajv/dist/2020.js";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Json } from "../support/caller.ts";
import { type Server, startServer } from "../support/server.ts";

let server: Server;
let document: Json;
let operations: Json[];

beforeAll(async () => {
  server = await startServer({
    entry: "test/routes/openapi-worker.ts",
    objects: { SESSIONS: "Session" },
  });
  document = (await server.as(null).get("/openapi.json")).body;
  operations = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, rest]) => ({
      path,
      method: method.toUpperCase(),
      ...rest,
    })),
  );
});
afterAll(() => server.stop());

const named = (id: string) => operations.find(({ operationId }) => operationId === id);
const bodyOf = ({ requestBody }) => requestBody?.content["application/json"]?.schema;

test("the description needs no token, and lists exactly the routes of the Hono app", async () => {
  const routes = await (await fetch(`${server.url}/routes`)).json();
  const described = operations.map(
    ({ method, path }) => `${method} ${path.replace(/\{(\w+)\}/g, ":$1")}`,
  );
  expect(described.sort()).toEqual(routes.map((route) => route.replace("{.+}", "")).sort());
  expect(document).toMatchObject({ openapi: "3.1.0", servers: [{ url: "/api" }] });
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(routes.length);
});

test("a route asks for a token exactly when it is described as asking", async () => {
  for (const { method, path, security } of operations) {
    const { status } = await server.as(null).call(method, path.replace(/[{}]/g, ""));
    expect(status, `${method} ${path}`).toBe(security.length > 0 ? 401 : 200);
  }
});

test("a path's parameters are declared once, and a read's others are its query", () => {
  const places = (id) => named(id).parameters.map((each) => `${each.in} ${each.name}`);
  expect(places("get-receipt")).toEqual(["path id", "path receiptId", "query after"]);
  expect(places("approve")).toEqual(["path id", "path approvalId", "header Idempotency-Key"]);
  expect(Object.keys(bodyOf(named("approve")).properties)).toEqual(["approved", "reason", "id"]);
});

test("each body is a valid JSON Schema, and agrees with the server", async () => {
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  for (const operation of operations.filter(bodyOf)) ajv.compile(bodyOf(operation));
  const ann = server.as("ann");
  await ann.put("/sessions/s");
  const exported = (await ann.get("/sessions/s/export")).body;
  for (const [id, path, body, valid] of [
    ["send", "s/messages", { id: "m", text: "Hi", whenBusy: "queue" }, true],
    ["send", "s/messages", { text: "Hi", whenBusy: "soon" }, false],
    ["send", "s/messages", { text: "Hi", extra: 1 }, false],
    ["read", "s/read", {}, false],
    ["import", "a/import", exported, true],
    ["import", "b/import", [{ role: "user", content: "Hi" }], true],
    ["import", "c/import", { turns: [] }, false],
  ]) {
    expect(ajv.validate(bodyOf(named(id)), body), path).toBe(valid);
    expect((await ann.post(`/sessions/${path}`, body)).status, path).toBe(valid ? 200 : 400);
  }
});

test("each answer has the shape that is described, and no field beyond it", async () => {
  const ajv = new Ajv2020({ strict: false });
  const closed = (schema) =>
    JSON.parse(JSON.stringify(schema), (_, value) =>
      value?.properties && !("additionalProperties" in value)
        ? { ...value, additionalProperties: false }
        : value,
    );
  const ann = server.as("ann");
  const check = async (id, path, body?) => {
    const { method, responses } = named(id);
    const answer = await ann.call(method, `/sessions/shapes${path}`, body);
    const valid = ajv.validate(
      closed(responses[200].content["application/json"].schema),
      answer.body,
    );
    expect([id, valid, ajv.errors]).toEqual([id, true, null]);
    return answer.body;
  };
  const { baseSnapshotId: snapshotId } = await check("create", "");
  const { turnId, messageId } = await check("send", "/messages", { text: "Hi" });
  await (await ann.watch("shapes")).turnEnded(turnId);
  await check("regenerate", `/messages/${messageId}/regenerate`, {});
  const { id } = await check("revert", "/revert", { snapshotId });
  await check("get-receipt", `/receipts/${id}`);
  await check("share", "/shares", {});
  for (const read of ["messages", "snapshots", "effects", "members", "shares"])
    await check(`get-${read}`, `/${read}`);
  expect((await check("get-view", "")).messages.length).toBeGreaterThan(1);
});
