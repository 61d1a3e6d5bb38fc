// What the examples' checks put around a Worker: a model, and every other service that it calls.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { type Provider, startProvider } from "../test/support/provider.ts";
import { type Server, type ServerOptions, startServer } from "../test/support/server.ts";

/** Runs a Worker whose requests, whatever host they name, go to the model or else to `answer`. */
export async function withOutside(
  options: ServerOptions,
  answer: (request: Request, path: string) => Response | Promise<Response>,
  check: (server: Server, provider: Provider) => Promise<void>,
): Promise<void> {
  const provider = await startProvider();
  async function route(request: Request): Promise<Response> {
    const { pathname } = new URL(request.url);
    if (!pathname.startsWith("/v1/")) return answer(request, pathname);
    return fetch(new URL(pathname, provider.url), { method: "POST", body: await request.text() });
  }
  const outside = serve({
    fetch: route,
    hostname: "127.0.0.1",
    port: 0,
    overrideGlobalObjects: false,
  });
  await once(outside, "listening");
  const outboundTo = `http://127.0.0.1:${(outside.address() as AddressInfo).port}`;
  const vars = { ANTHROPIC_API_KEY: "loopback-key", ...options.vars };
  const server = await startServer({ ...options, vars, outboundTo });
  try {
    await check(server, provider);
  } finally {
    await Promise.all([server.stop(), provider.stop()]);
    outside.close();
  }
}
