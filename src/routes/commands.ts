import type { Context } from "hono";
import type * as z from "zod";
import { COMMAND_ROUTES, QUERY_ROUTES } from "../core/commands/routes.ts";
import { type CommandType, commandRow, type QueryType, queryRow } from "../core/commands/table.ts";
import { WAIT_TOKEN_PREFIX } from "../core/protocol/events.ts";
import { idSchema } from "../core/protocol/fields.ts";
import { type Api, givenQuery, jsonText, KEY_HEADER } from "./api.ts";
import { bearerToken } from "./auth.ts";

/** These routes only translate. The session validates and judges, as it does for a socket. */
export function addCommandRoutes(api: Api): void {
  for (const [type, [method, path]] of Object.entries(COMMAND_ROUTES)) {
    const { summary, body, answer } = commandRow(type as CommandType);
    const takes = (body as z.ZodObject).extend({ id: idSchema.optional() });
    const route = `${method} /sessions/:id${path}`;
    api.add({ route, name: type, summary, takes, gives: answer, header: KEY_HEADER }, async (c) => {
      const token = type === "report-wait" ? bearerToken(c.req.raw) : null;
      const caller = token?.startsWith(WAIT_TOKEN_PREFIX)
        ? { waitToken: token }
        : await api.caller(c);
      const session = api.session(c, caller);
      const given = await api.body(c);
      const id = given.id ?? c.req.header(KEY_HEADER);
      return jsonText(c, await session.command({ ...given, ...pathFields(c), type, id }));
    });
  }
  for (const [type, path] of Object.entries(QUERY_ROUTES)) {
    const { summary, body, answer } = queryRow(type as QueryType);
    const route = `GET /sessions/:id${path}`;
    api.add({ route, name: `get-${type}`, summary, takes: body, gives: answer }, async (c) => {
      const session = api.session(c, await api.caller(c));
      // Other parameters, such as those that defeat a cache, are none of the session's business.
      const { shape } = body as z.ZodObject;
      const given = Object.entries(givenQuery(c)).filter(([name]) => Object.hasOwn(shape, name));
      return jsonText(
        c,
        await session.read({ ...Object.fromEntries(given), ...pathFields(c), type }),
      );
    });
  }
}

function pathFields(c: Context): Record<string, string> {
  const { id: _, ...fields } = c.req.param();
  return fields;
}
