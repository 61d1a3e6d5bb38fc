import { Hono } from "hono";
import { type Directory, defineSession, sessionRoutes } from "../../src/index.ts";

export { Directory } from "../../src/index.ts";

export interface Env {
  SESSIONS: DurableObjectNamespace<Session>;
  DIRECTORY: DurableObjectNamespace<Directory>;
}

/** Echoes the last input. After the input "hang" it says no more until it is stopped. */
export class Session extends defineSession<Env>({
  directory: (env) => env.DIRECTORY,
  async *reply({ messages, signal }) {
    const parts = messages.at(-1)?.parts ?? [];
    const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
    yield `echo: ${text}`;
    if (text === "hang") await new Promise((resolve) => signal.addEventListener("abort", resolve));
  },
}) {}

/** The caller is whoever the `x-user` header names. */
export default new Hono<{ Bindings: Env }>().route(
  "/api",
  sessionRoutes<Env>({
    sessions: (env) => env.SESSIONS,
    directory: (env) => env.DIRECTORY,
    authenticate: (c) => {
      const id = c.req.header("x-user");
      return id ? { id } : null;
    },
  }),
);
