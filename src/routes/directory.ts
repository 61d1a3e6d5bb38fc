import type { Context } from "hono";
import * as z from "zod";
import { type SessionCaller, withRetries } from "../actors/handle.ts";
import { directoryName } from "../actors/stubs.ts";
import { openSocket } from "../actors/upgrade.ts";
import { refuse, StetError } from "../core/protocol/errors.ts";
import { TICKET_PREFIX } from "../core/protocol/events.ts";
import { userIdSchema } from "../core/protocol/fields.ts";
import { copyJson } from "../core/protocol/json.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { parse } from "../core/protocol/parse.ts";
import { statusShape, summaryShape } from "../core/protocol/shapes.ts";
import type { User } from "../core/protocol/types.ts";
import type { ListOwner } from "../core/session/jobs.ts";
import { placeBy } from "../engine/configuration.ts";
import { type DirectoryPage, nameTest } from "../storage/directory-table.ts";
import { type Api, givenQuery, jsonText } from "./api.ts";
import { ticketOf, ticketShape, upgrade } from "./sockets.ts";

const flag = z.stringbool({ truthy: ["true", "1"], falsy: ["false", "0"] }).optional();
const filters = { status: statusShape.optional(), unread: flag, needsAttention: flag };
const teamFilters = { ...filters, user: userIdSchema.optional() };
const paging = {
  q: z.string().trim().max(FIXED_LIMITS.searchChars).optional(),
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
};
const pageShape = z.object({
  sessions: z.array(summaryShape),
  hasMore: z.boolean(),
  next: z.string().optional(),
});

/** A caller's own list and their team's differ only in whose it is. */
export function addDirectoryRoutes(api: Api): void {
  addList(
    api,
    { name: "list", whose: "your", list: "/sessions", prefix: "/directory", filters },
    (_, user) => ({ userId: user.id }),
  );
  addList(
    api,
    {
      name: "team-list",
      whose: "your team's",
      list: "/team/sessions",
      prefix: "/team",
      filters: teamFilters,
    },
    (c, user) => {
      const { teams } = api.options;
      const place = teams && placeBy(() => teams(user, c.env));
      return place?.operator && place.team
        ? { team: place.team }
        : refuse("forbidden", "Only an operator has a team's list.");
    },
  );
}

interface List {
  name: string;
  whose: string;
  list: string;
  prefix: string;
  filters: typeof filters;
}

function addList(
  api: Api,
  { name, whose, list, prefix, filters }: List,
  ownerOf: (c: Context, user: User) => ListOwner,
): void {
  const [listSchema, watchSchema] = [
    z.strictObject({ ...filters, ...paging }),
    z.strictObject(filters),
  ];
  const all = (c: Context) =>
    api.options.directory?.(c.env) ?? refuse("not_found", "This server keeps no list of sessions.");
  const idOf = (c: Context, user: User): DurableObjectId => {
    const name = directoryName(ownerOf(c, user));
    return all(c).idFromName(name);
  };

  const summary = `List ${whose} sessions, newest first. With \`q\`, matches by title or user come first, and a page may be short and still have more.`;
  api.add(
    { route: `GET ${list}`, name, summary, takes: listSchema, gives: pageShape },
    async (c) => {
      const user = await api.user(c);
      const id = idOf(c, user);
      const { q, after, limit, ...filter } = parse(listSchema, givenQuery(c));
      const pageOf: PageOf = (after, size, named) =>
        withRetries(
          async () =>
            await all(c)
              .get(id)
              .stetList(after, size, { ...filter, named }),
        );
      const sessionOf = (sessionId: string) => api.session(c, { user }, sessionId);
      const page = q ? searchPage({ q, after, limit }, pageOf, sessionOf) : pageOf(after, limit);
      return jsonText(c, JSON.stringify(await page));
    },
  );

  const ticket = { route: `POST ${prefix}/ticket`, name: `${name}-ticket`, gives: ticketShape };
  api.add({ ...ticket, summary: `Get a ticket for the socket of ${whose} list` }, async (c) => {
    const user = copyJson(await api.user(c));
    const id = idOf(c, user);
    // A browser is not told why an upgrade failed, so it can have its filters judged here.
    parse(listSchema, givenQuery(c));
    return jsonText(
      c,
      JSON.stringify(await withRetries(async () => await all(c).get(id).stetTicket(user))),
    );
  });

  const socket = {
    route: `GET ${prefix}/ws`,
    name: `watch-${name}`,
    summary: `Watch ${whose} list`,
    takes: watchSchema,
  };
  api.add({ ...socket, gives: { socket: "Its first page, then each change" } }, async (c) => {
    const opener = ticketOf(c) ?? { user: await api.user(c) };
    const id = "ticket" in opener ? holderOf(all(c), opener.ticket) : idOf(c, opener.user);
    const filter = JSON.stringify(parse(watchSchema, givenQuery(c)));
    return upgrade(c, () => openSocket(all(c).get(id), opener, filter));
  });
}

type PageOf = (after: string | undefined, size: number, named?: string) => Promise<DirectoryPage>;

/** Begins a search's `next` once all the rows whose names match have been given. */
const IN_TEXT = "text:";

/**
 * First come the sessions whose title or user holds `q`, from the whole list. Then come those whose messages
 * hold it. The list keeps no text, so a page asks a limited number of sessions (O6).
 */
async function searchPage(
  { q, after, limit }: { q: string; after?: string; limit: number },
  pageOf: PageOf,
  sessionOf: (id: string) => SessionCaller,
): Promise<DirectoryPage> {
  const isInText = after?.startsWith(IN_TEXT);
  const named = isInText ? undefined : await pageOf(after, limit, q);
  if (named?.hasMore) return named;
  const first = named?.sessions ?? [];
  const size = Math.min(limit - first.length, FIXED_LIMITS.searchHits);
  if (size === 0) return { sessions: first, hasMore: true, next: IN_TEXT };
  const page = await pageOf((isInText && after?.slice(IN_TEXT.length)) || undefined, size);
  const isNamed = nameTest(q);
  const found = await Promise.all(
    page.sessions.map((row) => !isNamed(row) && holds(sessionOf(row.id), q)),
  );
  const sessions = [...first, ...page.sessions.filter((_, index) => found[index])];
  return { sessions, hasMore: page.hasMore, next: page.next && IN_TEXT + page.next };
}

async function holds(session: SessionCaller, q: string): Promise<boolean> {
  try {
    return JSON.parse(await session.query({ type: "search", q, limit: 1 })).hits.length > 0;
  } catch (error) {
    // The list follows a session's end, or a loss of access, a moment later.
    if (error instanceof StetError && error.code === "not_found") return false;
    throw error;
  }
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
