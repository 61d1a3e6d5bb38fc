import type { Hono } from "hono";
import * as z from "zod";
import { commandSchemas, idSchema, querySchemas } from "../core/commands.ts";
import { HTTP_STATUS } from "../core/errors.ts";
import { SUBPROTOCOL } from "../core/events.ts";
import { exportHead, exportItems } from "../core/import/export-schema.ts";
import { messageSchema } from "../core/import/transcript.ts";
import { reportSchemas } from "../core/reports.ts";
import { COMMAND_ROUTES, QUERY_ROUTES } from "../core/routes.ts";
import { aguiSchema } from "./agui.ts";
import { chatSchema } from "./chat.ts";
import { COMMAND_WORDS, QUERY_WORDS, REPORT_WORDS, VIEW, type Words } from "./openapi-words.ts";
import { listSchema } from "./sockets.ts";

interface Route {
  name: string;
  method: string;
  path: string;
  words: Words;
  /** The body of a request or, for a GET, its query. Either may include the path's parameters. */
  takes?: z.ZodType;
  /** The name of an optional request header. */
  header?: string;
  gives?: "events" | "socket";
  /** When it answers 204. */
  noContent?: string;
  /** Whose bearer token it takes. A user's by default. */
  bearer?: "runner" | "none";
}

const SESSION = "/sessions/:id";
const TICKET = "`{ticket}`, which opens one socket within 30 s, as `bearer.<ticket>`";
const KEY = "Idempotency-Key";

export function mountOpenApi(app: Hono): void {
  let document: object | undefined;
  app.get("/openapi.json", (c) => {
    document ??= describe([...tabledRoutes(), ...otherRoutes()]);
    const url = c.req.path.slice(0, -"/openapi.json".length) || "/";
    return c.json({ ...document, servers: [{ url }] });
  });
}

function entriesOf<Key extends string, Value>(table: Record<Key, Value>): [Key, Value][] {
  return Object.entries(table) as [Key, Value][];
}

function tabledRoutes(): Route[] {
  const commands = entriesOf(COMMAND_ROUTES).map(([name, [method, path]]): Route => {
    const takes = (commandSchemas[name] as z.ZodObject).extend({ id: idSchema.optional() });
    return { name, method, path: SESSION + path, words: COMMAND_WORDS[name], takes, header: KEY };
  });
  const queries = entriesOf(QUERY_ROUTES).map(([name, path]) =>
    route(`GET ${SESSION}${path}`, `get-${name}`, QUERY_WORDS[name], { takes: querySchemas[name] }),
  );
  const reports = entriesOf<keyof typeof reportSchemas, z.ZodType>(reportSchemas).map(
    ([name, takes]) =>
      route(`POST ${SESSION}/runner/${name}`, `runner-${name}`, REPORT_WORDS[name], {
        takes,
        bearer: "runner",
        noContent: name === "claim" ? "There is no work" : undefined,
      }),
  );
  return [...commands, ...queries, ...reports];
}

function otherRoutes(): Route[] {
  const cursor = z.object({ cursor: z.string().describe("`<log>:<seq>`").optional() });
  const lists = entriesOf(exportItems).map(([name, item]) => [name, z.array(item)]);
  const messages = z.array(messageSchema);
  const file = z.union([
    messages,
    exportHead.extend(Object.fromEntries(lists)),
    z.object({ messages }),
  ]);
  const frames = "A view or the commits after the cursor, `ready`, and then each commit";
  const chunks = "The AI SDK's UI message stream";
  return [
    route("GET /health", "health", ["Check that the Worker is up", "`{ok}`"], { bearer: "none" }),
    route("GET /openapi.json", "openapi", ["Describe the API", "This"], { bearer: "none" }),
    route(
      "GET /sessions",
      "list",
      ["List your sessions, newest first", "`{sessions, hasMore, next?}`"],
      {
        takes: listSchema,
      },
    ),
    route(
      "GET /directory/ws",
      "watch-list",
      ["Watch your list", "Its first page, then each change"],
      {
        gives: "socket",
      },
    ),
    route("POST /directory/ticket", "list-ticket", ["Get a ticket for your list's socket", TICKET]),
    route(`POST ${SESSION}/ticket`, "ticket", ["Get a ticket for a session's socket", TICKET]),
    route(`GET ${SESSION}/ws`, "watch", ["Watch a session, and give it commands", frames], {
      takes: cursor,
      gives: "socket",
    }),
    route(`GET ${SESSION}/events`, "events", ["Watch a session by server-sent events", frames], {
      takes: cursor,
      header: "Last-Event-ID",
      gives: "events",
    }),
    route(`GET ${SESSION}/export`, "export", ["Export a session", "A file that import takes"]),
    route(
      `POST ${SESSION}/import`,
      "import",
      ["Create a session from an export or from messages", VIEW],
      {
        takes: file,
        header: KEY,
      },
    ),
    route("POST /chat", "chat", ["Serve the AI SDK's `useChat`", chunks], {
      takes: chatSchema,
      header: KEY,
      gives: "events",
    }),
    route("GET /chat/:id/stream", "resume-chat", ["Replay and follow the current reply", chunks], {
      takes: z.object({ turnId: z.string().optional() }),
      gives: "events",
      noContent: "There is no reply to resume",
    }),
    route("POST /agui", "agui", ["Serve AG-UI's `HttpAgent`", "AG-UI events"], {
      takes: aguiSchema,
      gives: "events",
    }),
  ];
}

function route(line: string, name: string, words: Words, more: Partial<Route> = {}): Route {
  const [method = "", path = ""] = line.split(" ");
  return { name, method, path, words, ...more };
}

function describe(routes: Route[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const each of routes) {
    const path = each.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [each.method.toLowerCase()]: operationOf(each) };
  }
  const codes = entriesOf(HTTP_STATUS).map(([code, status]) => `\`${code}\` ${status}`);
  const error = z.object({
    code: z.enum(Object.keys(HTTP_STATUS)),
    message: z.string(),
    retryAfterSeconds: z.number().optional(),
  });
  const bearer = (description: string) => ({ type: "http", scheme: "bearer", description });
  return {
    openapi: "3.1.0",
    info: {
      title: "Stet",
      version: SUBPROTOCOL,
      description: "Durable AI chat and agent sessions.",
    },
    paths,
    components: {
      securitySchemes: {
        user: bearer("A user's token. A share's token serves for reading its session."),
        runner: bearer("The token of a dispatch."),
      },
      responses: {
        refusal: {
          description: `A refusal: ${codes.join(", ")}.`,
          content: { "application/json": { schema: jsonSchemaOf(z.object({ error })) } },
        },
      },
    },
  };
}

function operationOf(route: Route): object {
  const { name, method, path, words, takes, header, bearer = "user" } = route;
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, parameter = ""]) => parameter);
  // `:id` is the session. A body's own `id` is its command's.
  const schema = takes && without(jsonSchemaOf(takes), inPath.slice(1));
  const query = method === "GET" ? Object.entries(schema?.properties ?? {}) : [];
  const hasBody = schema && method !== "GET" && method !== "DELETE";
  return {
    operationId: name,
    summary: words[0],
    security: bearer === "none" ? [] : [{ [bearer]: [] }],
    parameters: [
      ...inPath.map((name) => ({ name, in: "path", required: true, schema: { type: "string" } })),
      ...query.map(([name, schema]) => ({ name, in: "query", schema })),
      ...(header ? [{ name: header, in: "header", schema: { type: "string" } }] : []),
    ],
    requestBody: hasBody
      ? {
          required: Boolean(schema.anyOf ?? schema.required?.length),
          content: { "application/json": { schema } },
        }
      : undefined,
    responses: responsesOf(route),
  };
}

function responsesOf({ words: [, description], gives, noContent }: Route): object {
  const content = gives
    ? { "text/event-stream": { schema: { type: "string" } } }
    : { "application/json": { schema: { type: "object" } } };
  return {
    ...(gives === "socket"
      ? { 101: { description: `A WebSocket, with subprotocol \`${SUBPROTOCOL}\`. ${description}` } }
      : { 200: { description, content } }),
    ...(noContent && { 204: { description: noContent } }),
    default: { $ref: "#/components/responses/refusal" },
  };
}

type JsonSchema = z.core.JSONSchema.BaseSchema;

function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io: "input" });
  return rest;
}

function without(schema: JsonSchema, fields: string[]): JsonSchema {
  const kept = Object.entries(schema.properties ?? {}).filter(([name]) => !fields.includes(name));
  const required = schema.required?.filter((name) => !fields.includes(name));
  return fields.length === 0
    ? schema
    : { ...schema, properties: Object.fromEntries(kept), required };
}
