import type { Context, Hono } from "hono";
import * as z from "zod";
import { withRetries } from "../actors/handle.ts";
import { stubOf } from "../actors/session.ts";
import { openSocket } from "../actors/upgrade.ts";
import { idSchema } from "../core/commands.ts";
import { refuse } from "../core/errors.ts";
import { SUBPROTOCOL, TICKET_PREFIX } from "../core/events.ts";
import { copyJson } from "../core/json.ts";
import { FIXED_LIMITS } from "../core/limits.ts";
import { parse } from "../core/parse.ts";
import { bearerToken } from "./auth.ts";
import { type Api, jsonText } from "./context.ts";

export const listSchema = z.object({
  after: z
    .string()
    .max(FIXED_LIMITS.idChars * 2)
    .optional(),
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .max(FIXED_LIMITS.maxPageMessages)
    .default(FIXED_LIMITS.pageMessages),
});

export function mountSessionSocket(app: Hono, api: Api): void {
  app.post("/sessions/:id/ticket", async (c) => {
    const line = api.line(c, await api.caller(c));
    return jsonText(c, await line.text((stub) => stub.stetTicket(line.caller)));
  });

  app.get("/sessions/:id/ws", async (c) => {
    const opener = ticketOf(c) ?? (await api.caller(c));
    const sessionId = parse(idSchema, c.req.param("id"));
    const sessions = api.options.sessions(c.env as object);
    return upgrade(c, () =>
      openSocket(stubOf(sessions, sessionId), opener, c.req.query("cursor") ?? null),
    );
  });
}

export function mountDirectory(app: Hono, api: Api): void {
  const directories = (c: Context) =>
    api.options.directory?.(c.env) ?? refuse("not_found", "This server keeps no list of sessions.");
  const directoryOf = (c: Context, userId: string) => directories(c).getByName(userId);

  app.get("/sessions", async (c) => {
    const user = await api.user(c);
    const { after, limit } = parse(listSchema, c.req.query());
    const page = await withRetries(
      async () => await directoryOf(c, user.id).stetList(after || undefined, limit),
    );
    return c.json(page, 200, { "Cache-Control": "no-store" });
  });

  app.post("/directory/ticket", async (c) => {
    const user = copyJson(await api.user(c));
    const answer = await withRetries(async () => await directoryOf(c, user.id).stetTicket(user));
    return jsonText(c, JSON.stringify(answer));
  });

  app.get("/directory/ws", async (c) => {
    const opener = ticketOf(c) ?? { user: await api.user(c) };
    const all = directories(c);
    const id = "ticket" in opener ? holderOf(all, opener.ticket) : all.idFromName(opener.user.id);
    return upgrade(c, () => openSocket(all.get(id), opener, null));
  });
}

/** A7. The request that asked for a ticket was authenticated, and its origin checked. */
function ticketOf(c: Context): { ticket: string } | undefined {
  const ticket = bearerToken(c.req.raw);
  return ticket?.startsWith(TICKET_PREFIX) ? { ticket } : undefined;
}

function holderOf(
  all: Pick<DurableObjectNamespace, "idFromString">,
  ticket: string,
): DurableObjectId {
  try {
    return all.idFromString(ticket.slice(TICKET_PREFIX.length).split(".")[0] ?? "");
  } catch {
    return refuse("unauthenticated", "That is not a ticket for a list.");
  }
}

/** Hands the object's socket to the client. The Worker is then out of the way, so it can hibernate. */
async function upgrade(c: Context, open: () => Promise<WebSocket>): Promise<Response> {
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
