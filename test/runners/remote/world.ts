import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { expect } from "vitest";
import { Caller } from "../../support/caller.ts";
import { startServer } from "../../support/server.ts";
import { eventually } from "../../support/wait.ts";
import { RUNNER_SECRET } from "./process.ts";

export async function listen(fetch: (request: Request) => Response | Promise<Response>) {
  const server = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    stop: () => server.close().closeAllConnections(),
  };
}

/**
 * A Worker whose turns go to remote runners, and a dispatch URL that records what it is sent. Each
 * session can have its dispatches passed on to a runner of its own.
 */
export async function startWorld(vars: Record<string, string>) {
  const received = [];
  const routes = new Map();
  const receiver = await listen(async (request) => {
    const body = await request.text();
    const headers = Object.fromEntries(
      [...request.headers].filter(([name]) => /^webhook/.test(name)),
    );
    const dispatch = { ...JSON.parse(body), body, headers };
    received.push(dispatch);
    const to = routes.get(dispatch.sessionId);
    if (!to) return new Response(null, { status: 202 });
    if (typeof to !== "string")
      return to.fetch(new Request(receiver.url, { method: "POST", headers, body }));
    return fetch(to, { method: "POST", headers, body }).catch(
      () => new Response(null, { status: 502 }),
    );
  });
  const server = await startServer({
    entry: "test/runners/remote/worker.ts",
    objects: { SESSIONS: "Session" },
    originVar: "PUBLIC_URL",
    vars: { RUNNER_DISPATCH_URL: receiver.url, RUNNER_SECRET, ...vars },
  });
  const ann = server.as("ann");

  async function open(runner?: string | object) {
    const id = randomUUID();
    const path = `/sessions/${id}`;
    routes.set(id, runner);
    await ann.put(path);
    const watcher = await ann.watch(id);
    const dispatches = () => received.filter(({ sessionId }) => sessionId === id);
    return {
      id,
      path,
      watcher,
      dispatches,
      routeTo: (other: string | object) => routes.set(id, other),
      send: async (text: string, more = {}) =>
        (await ann.post(`${path}/messages`, { text, ...more })).body.turnId,
      view: async () => (await ann.get(path)).body,
      /** Plays a runner by hand, with the newest token that is not one of these. */
      async runner(...old: { token: string }[]) {
        const { url, token } = await eventually(() =>
          dispatches().findLast(({ token }) => old.every((each) => each.token !== token)),
        );
        return new Caller(url, token);
      },
      /** Also checks that a reload shows what the open page does. */
      async settled(predicate: (view) => unknown) {
        const view = await watcher.until(predicate);
        expect((await ann.get(path)).body).toEqual(view);
        return view;
      },
    };
  }

  return {
    server,
    ann,
    open,
    async stop() {
      await server.stop();
      receiver.stop();
    },
  };
}

export const delta = (text: string) => ({ type: "text-delta", id: "t", delta: text });
export const codeOf = ({ status, body }) => `${status} ${body.error?.code}`;
