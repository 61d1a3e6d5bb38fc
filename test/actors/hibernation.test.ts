import { evictDurableObject, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import { sessionHandle } from "../../src/index.ts";
import type { Env } from "./worker.ts";

const { SESSIONS } = env as Env;
const patiently = { timeout: 45_000 };

test("C1: an idle session has no alarm, and its socket outlives an eviction", async () => {
  const session = sessionHandle(SESSIONS, "idle", { id: "ann" });
  const stub = SESSIONS.getByName("idle");
  await session.command({ type: "create" });
  const frames = await session.watch();
  await vi.waitFor(async () => {
    expect(await runInDurableObject(stub, (_, { storage }) => storage.getAlarm())).toBeNull();
  }, patiently);

  await evictDurableObject(stub);
  await session.command({ type: "send", text: "awake?" });

  let heard = "";
  for await (const frame of frames) {
    heard += JSON.stringify(frame);
    if (heard.includes("turn-ended")) break;
  }
  expect(heard).toContain("echo: awake?");
});
