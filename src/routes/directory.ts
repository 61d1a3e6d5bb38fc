import type { Context } from "hono";
import * as z from "zod";
import { withRetries } from "../actors/handle.ts";
import { openSocket } from "../actors/upgrade.ts";
import { refuse } from "../core/protocol/errors.ts";
import { TICKET_PREFIX } from "../core/protocol/events.ts";
import { copyJson } from "../core/protocol/json.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { parse } from "../core/protocol/parse.ts";
import { summaryShape } from "../core/protocol/shapes.ts";
import { type Api, jsonText } from "./api.ts";
import { ticketOf, ticketShape, upgrade } from "./sockets.ts";

const listSchema = z.object({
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

export function addDirectoryRoutes(api: Api): void {
  const directories = (c: Context) =>
    api.options.directory?.(c.env) ?? refuse("not_found", "This server keeps no list of sessions.");

  const list = {
    route: "GET /sessions",
    name: "list",
    summary: "List your sessions, newest first",
    takes: listSchema,
    gives: z.object({
      sessions: z.array(summaryShape),
      hasMore: z.boolean(),
      next: z.string().optional(),
    }),
  };
  api.add(list, async (c) => {
    const { id } = await api.user(c);
    const { after, limit } = parse(listSchema, c.req.query());
    const page = await withRetries(
      async () =>
        await directories(c)
          .getByName(id)
          .stetList(after || undefined, limit),
    );
    return jsonText(c, JSON.stringify(page));
  });

  const ticket = {
    route: "POST /directory/ticket",
    name: "list-ticket",
    summary: "Get a ticket for your list's socket",
    gives: ticketShape,
  };
  api.add(ticket, async (c) => {
    const user = copyJson(await api.user(c));
    const answer = await withRetries(
      async () => await directories(c).getByName(user.id).stetTicket(user),
    );
    return jsonText(c, JSON.stringify(answer));
  });

  const socket = {
    route: "GET /directory/ws",
    name: "watch-list",
    summary: "Watch your list",
    gives: { socket: "Its first page, then each change" },
  };
  api.add(socket, async (c) => {
    const opener = ticketOf(c) ?? { user: await api.user(c) };
    const all = directories(c);
    const id = "ticket" in opener ? holderOf(all, opener.ticket) : all.idFromName(opener.user.id);
    return upgrade(c, () => openSocket(all.get(id), opener, null));
  });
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
