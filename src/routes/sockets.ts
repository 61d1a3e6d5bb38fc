import type { Context } from "hono";
import * as z from "zod";
import { withRetries } from "../actors/handle.ts";
import { stubOf } from "../actors/stubs.ts";
import { openSocket } from "../actors/upgrade.ts";
import { refuse } from "../core/protocol/errors.ts";
import { SUBPROTOCOL, TICKET_PREFIX } from "../core/protocol/events.ts";
import { idSchema } from "../core/protocol/fields.ts";
import { parse } from "../core/protocol/parse.ts";
import { type Api, jsonText } from "./api.ts";
import { bearerToken } from "./auth.ts";

export const cursorSchema = z.object({ cursor: z.string().describe("`<log>:<seq>`").optional() });
export const ticketShape = z.object({ ticket: z.string() });
export const FRAMES = "A view or the commits after the cursor, `ready`, and then each commit";

export function addSocketRoutes(api: Api): void {
  const ticket = {
    route: "POST /sessions/:id/ticket",
    name: "ticket",
    summary: "Get a ticket that opens one socket within 30 s, as `bearer.<ticket>`",
    gives: ticketShape,
  };
  api.add(ticket, async (c) => {
    const session = api.session(c, await api.caller(c));
    return jsonText(c, await session.text((stub) => stub.stetTicket(session.caller)));
  });

  const socket = {
    route: "GET /sessions/:id/ws",
    name: "watch",
    summary: "Watch a session, and give it commands",
    takes: cursorSchema,
    gives: { socket: FRAMES },
  };
  api.add(socket, async (c) => {
    const opener = ticketOf(c) ?? (await api.caller(c));
    const sessionId = parse(idSchema, c.req.param("id"));
    const sessions = api.options.sessions(c.env);
    const cursor = c.req.query("cursor") ?? null;
    return upgrade(c, () => openSocket(stubOf(sessions, sessionId), opener, cursor));
  });
}

/** The request that asked for a ticket was authenticated, and its origin checked (A7). */
export function ticketOf(c: Context): { ticket: string } | undefined {
  const ticket = bearerToken(c.req.raw);
  return ticket?.startsWith(TICKET_PREFIX) ? { ticket } : undefined;
}

/** Hands the object's socket to the client. The Worker is then out of the way, so it can hibernate. */
export async function upgrade(c: Context, open: () => Promise<WebSocket>): Promise<Response> {
  // Hono answers HEAD with the GET handler.
  if (c.req.raw.method !== "GET" || c.req.header("Upgrade")?.toLowerCase() !== "websocket") {
    refuse("invalid", "This route takes a WebSocket upgrade.");
  }
  const offered = c.req
    .header("Sec-WebSocket-Protocol")
    ?.split(",")
    .map((name) => name.trim());
  if (offered && !offered.includes(SUBPROTOCOL))
    refuse("invalid", `The subprotocol is ${SUBPROTOCOL}.`);
  const headers: HeadersInit = offered ? { "Sec-WebSocket-Protocol": SUBPROTOCOL } : {};
  return new Response(null, { status: 101, webSocket: await withRetries(open), headers });
}
