import * as z from "zod";
import { HTTP_STATUS } from "../core/protocol/errors.ts";
import { SUBPROTOCOL } from "../core/protocol/events.ts";
import { errorShape } from "../core/protocol/shapes.ts";
import type { Api, RouteDescription } from "./api.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;

const BYTES = { "*/*": { schema: { type: "string", format: "binary" } } };

/** Describes every route that was added, before or after this one. */
export function addOpenApiRoute(api: Api): void {
  let document: object | undefined;
  const description: RouteDescription = {
    route: "GET /openapi.json",
    name: "openapi",
    summary: "Describe the API",
    gives: { json: "This" },
    bearer: "none",
  };
  api.add(description, (c) => {
    document ??= describe(api.descriptions);
    const url = c.req.path.slice(0, -"/openapi.json".length) || "/";
    return c.json({ ...document, servers: [{ url }] });
  });
}

function describe(descriptions: RouteDescription[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const each of descriptions) {
    const [method = "", route = ""] = each.route.split(" ");
    const path = route.replace(/:(\w+)(\{.*\})?/g, "{$1}");
    paths[path] = { ...paths[path], [method.toLowerCase()]: operationOf(each, method) };
  }
  const codes = Object.entries(HTTP_STATUS).map(([code, status]) => `\`${code}\` ${status}`);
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
          content: jsonOf(jsonSchemaOf(z.object({ error: errorShape }))),
        },
      },
    },
  };
}

function operationOf(description: RouteDescription, method: string): object {
  const {
    name,
    route,
    summary,
    takes,
    takesBytes,
    header,
    noContent,
    bearer = "user",
  } = description;
  const inPath = [...route.matchAll(/:(\w+)/g)].map(([, parameter = ""]) => parameter);
  // `:id` is the session. A body's own `id` is its command's.
  const schema = takes && without(jsonSchemaOf(takes), inPath.slice(1));
  const query = method === "GET" || takesBytes ? Object.entries(schema?.properties ?? {}) : [];
  const hasBody = schema && method !== "GET" && method !== "DELETE";
  const jsonBody = hasBody
    ? { required: Boolean(schema.anyOf ?? schema.required?.length), content: jsonOf(schema) }
    : undefined;
  return {
    operationId: name,
    summary,
    security: bearer === "none" ? [] : [{ [bearer]: [] }],
    parameters: [
      ...inPath.map((name) => ({ name, in: "path", required: true, schema: { type: "string" } })),
      ...query.map(([name, schema]) => ({ name, in: "query", schema })),
      ...(header ? [{ name: header, in: "header", schema: { type: "string" } }] : []),
    ],
    requestBody: takesBytes ? { required: true, content: BYTES } : jsonBody,
    responses: {
      ...successOf(description),
      ...(noContent && { 204: { description: noContent } }),
      default: { $ref: "#/components/responses/refusal" },
    },
  };
}

function successOf({ gives }: RouteDescription): object {
  if ("socket" in gives) {
    return {
      101: { description: `A WebSocket, with subprotocol \`${SUBPROTOCOL}\`. ${gives.socket}` },
    };
  }
  if ("events" in gives) {
    const content = { "text/event-stream": { schema: { type: "string" } } };
    return { 200: { description: gives.events, content } };
  }
  if ("bytes" in gives) return { 200: { description: gives.bytes, content: BYTES } };
  if ("json" in gives)
    return { 200: { description: gives.json, content: jsonOf({ type: "object" }) } };
  return { 200: { description: "The answer", content: jsonOf(jsonSchemaOf(gives)) } };
}

function jsonOf(schema: JsonSchema): object {
  return { "application/json": { schema } };
}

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
