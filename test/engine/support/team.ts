import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import { sharedStage } from "../stage.ts";

/** The test Worker with teams on, and sessions that a customer creates and an operator watches. */
export function teamStage(options = {}) {
  const stage = sharedStage(options, { TEAMS: "on" });
  return Object.assign(stage, {
    async ticket(org = randomUUID()) {
      const id = randomUUID();
      const path = `/sessions/${id}`;
      const customerId = `cat-${id}`;
      const customer = stage.server.as({ sub: customerId, org });
      const staff = stage.server.as({ sub: "olga", org, staff: true, badge: "SECRET-claim" });
      await customer.put(path);
      const watcher = await staff.watch(id);
      /** A command of the operator's that must be accepted. */
      const order = async (command) => {
        const answer = await watcher.command(command);
        expect(answer, JSON.stringify(answer)).toMatchObject({ type: "ack" });
        return answer.result;
      };
      const settled = async () => {
        await watcher.command({ type: "sync" });
        return watcher.until(({ status }) => status !== "running");
      };
      const say = async (text, more = {}) => {
        await customer.post(`${path}/messages`, { text, ...more });
        return settled();
      };
      return { id, org, path, customerId, customer, staff, watcher, order, settled, say };
    },
  });
}

/** The body of a first request from a stock `useChat`, and from an AG-UI client. */
export function adapterBodies(sessionId, text, messageId = randomUUID()) {
  const parts = [{ type: "text", text }];
  return {
    "/chat": {
      id: sessionId,
      trigger: "submit-message",
      messages: [{ id: messageId, role: "user", parts }],
    },
    "/agui": {
      threadId: sessionId,
      runId: randomUUID(),
      messages: [{ id: `${messageId}-2`, role: "user", content: text }],
      tools: [],
      context: [],
    },
  };
}
