import { afterEach, beforeEach, expect } from "vitest";
import { DEFAULT_LIMITS, FIXED_LIMITS } from "../../../src/core/protocol/limits.ts";
import type { Caller } from "../../support/caller.ts";
import { type Server, startServer } from "../../support/server.ts";

export const MB = 1024 * 1024;
export const LONG = { timeout: 300_000 };
export const wide = (bytes) => `’${"x".repeat(bytes - 3)}`;
export const LARGEST = wide(DEFAULT_LIMITS.inputBytes - '[{"type":"text","text":""}]'.length);

export let server: Server;
let pid: number;
export let ann: Caller;

beforeEach(async () => {
  server = await startServer({
    entry: "test/engine/bounds/worker.ts",
    objects: { SESSIONS: "Session", DIRECTORY: "Directory" },
  });
  pid = server.pid;
  ann = server.as({ sub: "ann", note: "x".repeat(FIXED_LIMITS.userBytes - 100) });
  await ann.put("/sessions/s");
});

afterEach(async () => {
  const hasDied = server.pid !== pid || server.logs.some((line) => /out of memory/i.test(line));
  await server.stop();
  expect(hasDied).toBe(false);
});

export async function call(method, path, body?, id = "s") {
  const answer = await ann.call(method, `/sessions/${id}${path}`, body);
  expect(answer.status, `${method} ${path}: ${answer.body.error?.message}`).toBe(200);
  return answer.body;
}

export const send = (text, more = {}, id = "s") => call("POST", "/messages", { text, ...more }, id);
export const ended = ({ turnId }, id = "s") =>
  call("GET", `/turns/${turnId}?waitMs=100000`, undefined, id);
export const parked = async () =>
  (await call("GET", "")).approvals.filter((one) => one.parked).length;
export const sockets = async () => (await ann.post("/test/s/sockets")).body;
