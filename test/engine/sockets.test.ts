import { expect, test, vi } from "vitest";
import { CLOSE } from "../../src/core/protocol/events.ts";
import { join, leave, receive } from "../../src/engine/frames.ts";
import { openAgent } from "../support/agent.ts";

const HOUR = 3_600_000;

/** An idle session on the in-process engine, with one socket. */
async function watched(user) {
  const agent = await openAgent();
  await agent.session.command({ type: "set-member", userId: "bob", role: "viewer" });
  const enter = (task) =>
    agent.world.objectOf("test").enter(async (engine) => [await task(engine)]);
  const socket = { send: vi.fn(), close: vi.fn() };
  await enter((engine) => join(engine, { user: user(agent.session.now()) }, null, () => socket));
  return { ...agent, enter, socket };
}

const expiring = (now) => ({ id: "bob", exp: Math.ceil((now + HOUR) / 1000) });

test("C1: a socket that leaves takes the alarm for its expiry with it", async () => {
  const { world, enter, socket } = await watched(expiring);
  expect(world.clock.nextInMs).toBeLessThan(2 * HOUR);
  await enter((engine) => leave(engine, socket));
  expect(world.clock.nextInMs).toBe(Infinity);
});

test("C1: so does one that a frame shows to have expired, before the alarm has fired", async () => {
  const { world, enter, socket } = await watched(expiring);
  world.clock.elapsed += 2 * HOUR;
  await enter((engine) => receive(engine, socket, '{"type":"sync","id":"1"}'));
  expect(socket.close).toHaveBeenCalledWith(CLOSE.expired, "unauthenticated");
  expect(world.clock.nextInMs).toBe(Infinity);
});

test("C1: a view that cannot be read for a socket does not fail the commit before it", async () => {
  const { session, sql, socket, say, view } = await watched(() => ({ id: "bob" }));
  await say("Hello");
  const { all, transaction } = sql;
  sql.transaction = (work) => {
    const result = transaction(work);
    sql.all = () => {
      throw new Error("The disk cannot be read.");
    };
    return result;
  };
  await session.command({ type: "set-member", userId: "bob", role: "writer" });
  Object.assign(sql, { all, transaction });
  expect(socket.close).toHaveBeenCalledWith(CLOSE.behind, "");
  expect((await view(session.as({ id: "bob" }))).role).toBe("writer");
});
