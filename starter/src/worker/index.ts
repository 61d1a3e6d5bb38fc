import { Hono } from "hono";
import { type Directory, defineSession, sessionRoutes } from "stet";
import { type AgentEnv, agent } from "./agent.ts";
import { type AuthEnv, authenticate } from "./authenticate.ts";

interface Env extends AgentEnv, AuthEnv {
  CHAT: DurableObjectNamespace<Chat>;
  DIRECTORY: DurableObjectNamespace<Directory>;
}

/** One Durable Object for each user, which lists their chats. */
export { Directory } from "stet";

const directory = (env: Env) => env.DIRECTORY;

/** One Durable Object for each chat. */
export class Chat extends defineSession<Env>((env) => ({ ...agent(env), directory })) {
  crash(): void {
    this.ctx.abort("Simulated crash");
  }
}

const api = sessionRoutes<Env>({ sessions: (env) => env.CHAT, directory, authenticate });

// The page's "Simulate a crash" button. It works only under `npm start`.
api.post("/dev/sessions/:id/crash", async (c) => {
  if (!c.env.DEV_USER || !(await authenticate(c))) return c.notFound();
  // The call fails along with the object that it aborts.
  await c.env.CHAT.getByName(c.req.param("id"))
    .crash()
    .catch(() => {});
  return c.json({});
});

export default new Hono<{ Bindings: Env }>().route("/api", api);
