import { Hono } from "hono";
import { Directory, defineSession, jwtAuth, sessionRoutes } from "../../../src/index.ts";

// Cloudflare does not document it, so no bound may need it.
Object.defineProperty(WebSocket.prototype, "bufferedAmount", { value: undefined });

/** Text of this many bytes. Its first character makes V8 spend two bytes on each of the rest. */
const wide = (bytes) => `’${"x".repeat(bytes - 3)}`;

export class Session extends defineSession((env) => ({
  directory: () => env.DIRECTORY,
  teams: () => ({ team: "acme", operator: true }),
  canApprove: () => false,
  async *reply(turn) {
    const { stateBytes, replyBytes = 0, holds, asks = 0, askBytes = 3 } = turn.metadata ?? {};
    if (stateBytes) turn.update(() => wide(stateBytes - 2));
    for (let left = replyBytes; left > 0; left -= 500_000) {
      yield wide(Math.min(left, 500_000));
      await scheduler.wait(1);
    }
    yield "End";
    for (let n = 0; n < asks; n++) {
      const toolCallId = `${turn.id}-${n}`;
      const input = { toolCallId, text: wide(askBytes) };
      yield { type: "tool-input-available", toolCallId, toolName: "refund", input };
      yield { type: "tool-approval-request", toolCallId, approvalId: toolCallId };
    }
    if (holds) await new Promise((resolve) => turn.signal.addEventListener("abort", resolve));
  },
})) {
  crash() {
    this.ctx.abort();
  }

  sockets() {
    return this.ctx.getWebSockets().filter(({ readyState }) => readyState === 1).length;
  }
}

export { Directory };

const app = new Hono()
  .route(
    "/api",
    sessionRoutes({
      sessions: (env) => env.SESSIONS,
      directory: (env) => env.DIRECTORY,
      authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
    }),
  )
  // Inside the Worker, because a network's buffers would take in an answer that nobody reads.
  .get("/api/test/:id/overlap", async (c) => {
    const get = (path = "") =>
      app.request(
        `/api/sessions/${c.req.param("id")}${path}`,
        { headers: c.req.raw.headers },
        c.env,
      );
    const order = [];
    const unread = await get();
    const next = get().finally(() => order.push("next"));
    await scheduler.wait(200);
    await get("/schedules").finally(() => order.push("small"));
    await scheduler.wait(200);
    order.push("read");
    const count = async ({ body }) => {
      let bytes = 0;
      for await (const piece of body) bytes += piece.length;
      return bytes;
    };
    return c.json({ bytes: [await count(unread), await count(await next)], order });
  })
  .post("/api/test/:id/:method", async (c) => {
    const { id, method } = c.req.param();
    return c.json(
      await c.env.SESSIONS.getByName(id)
        [method]()
        .catch(() => null),
    );
  });

export default app;
