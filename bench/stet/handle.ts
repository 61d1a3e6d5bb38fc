import { Hono } from "hono";
import { sessionHandle } from "stet";
import routes, { type Env } from "./worker.ts";

export { Chat } from "./worker.ts";

const handleOf = (env: Env, id: string) => sessionHandle(env.Chat, id, { id: "bench" });

/** The minimal Worker, with routes of an application's own that reach a session through a handle. */
export default new Hono<{ Bindings: Env }>()
  .post("/handle/:id/ask", async (c) =>
    Response.json(await handleOf(c.env, c.req.param("id")).ask(await c.req.json())),
  )
  .post("/handle/:id/messages", async (c) => {
    const { text } = await c.req.json<{ text: string }>();
    return Response.json(await handleOf(c.env, c.req.param("id")).command({ type: "send", text }));
  })
  .get("/handle/:id/events", async (c) => {
    const frames = await handleOf(c.env, c.req.param("id")).watch();
    const encoder = new TextEncoder();
    const asEvents = new TransformStream({
      transform: (frame, out) => out.enqueue(encoder.encode(`data: ${JSON.stringify(frame)}\n\n`)),
    });
    const headers = { "content-type": "text/event-stream" };
    return new Response(frames.pipeThrough(asEvents), { headers });
  })
  .route("/", routes);
