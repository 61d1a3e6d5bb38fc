import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { isStepCount, streamText, type ToolSet, tool, type UIMessageChunk } from "ai";
import { Hono } from "hono";
import * as z from "zod";
import { type Directory, defineSession, jwtAuth, sessionRoutes } from "../../../src/index.ts";
import { modelOf } from "../../support/provider-models.ts";
import type { Format } from "../../support/strict-prompt.ts";

export { Directory } from "../../../src/index.ts";

interface Env {
  SESSIONS: DurableObjectNamespace<Session>;
  DIRECTORY: DurableObjectNamespace<Directory>;
  AUTH_SECRET: string;
  PROVIDER_URL: string;
  REMOVED_TOOL?: string;
  STALL_MS?: string;
}

const ODD_VALUES: Record<string, () => unknown> = {
  date: () => ({ at: new Date(0) }),
  bigint: () => ({ cents: 10n ** 20n }),
  undefined: () => undefined,
  cycle: () => {
    const list: unknown[] = [];
    list.push(list);
    return list;
  },
};

const nothing = z.object({});

const TOOLS: ToolSet = {
  pay: tool({ inputSchema: nothing, execute: () => "Paid." }),
  refund: tool({ inputSchema: nothing, execute: () => "Refunded." }),
  hang: tool({ inputSchema: nothing, execute: () => new Promise<string>(() => {}) }),
  dump: tool({ inputSchema: nothing, execute: () => "row ".repeat(50_000) }),
  odd: tool({
    inputSchema: z.object({ kind: z.string() }),
    execute: ({ kind }) => ODD_VALUES[kind]?.(),
  }),
  lookup: tool({
    inputSchema: nothing,
    execute: () => ({ name: "Ann", internal: "not for the model" }),
    toModelOutput: ({ output }) => ({ type: "text", value: `Found ${output.name}.` }),
  }),
  chart: tool({
    inputSchema: nothing,
    execute: () => "Drawn.",
    toModelOutput: () => ({
      type: "content",
      value: [
        {
          type: "file",
          mediaType: "image/png",
          data: { type: "data", data: new Uint8Array([1, 2, 3]) },
        },
      ],
    }),
  }),
};

const SEARCH = {
  anthropic: { web_search: anthropic.tools.webSearch_20250305() },
  responses: { web_search: openai.tools.webSearch() },
  chat: {},
} as Record<Format, ToolSet>;

async function* replay(chunks: UIMessageChunk[]) {
  yield* chunks;
}

/** A send's metadata picks the provider, left at its defaults, or gives the reply's chunks. */
export class Session extends defineSession<Env>((env) => ({
  directory: () => env.DIRECTORY,
  limits: { retryMs: 0, ...(env.STALL_MS && { stallMs: Number(env.STALL_MS) }) },
  reply: (turn) => {
    const { format, chunks } = turn.metadata as { format: Format; chunks?: UIMessageChunk[] };
    if (chunks) return replay(chunks);
    const tools = Object.entries(TOOLS).filter(([name]) => name !== env.REMOVED_TOOL);
    return streamText({
      model: turn.model(modelOf(format, env.PROVIDER_URL)),
      messages: turn.prompt,
      tools: turn.tools({ ...Object.fromEntries(tools), ...SEARCH[format] }),
      toolApproval: ({ toolCall }) =>
        toolCall.toolName === "refund" ? "user-approval" : undefined,
      stopWhen: isStepCount(5),
      abortSignal: turn.signal,
    });
  },
})) {}

const realNow = Date.now;

export default new Hono<{ Bindings: Env }>()
  // Locally the objects share this isolate, so this stops their clock too. 0 lets it run again.
  .put("/api/clock/:now", (c) => {
    const now = Number(c.req.param("now"));
    Date.now = now ? () => now : realNow;
    return c.json({});
  })
  .route(
    "/api",
    sessionRoutes<Env>({
      sessions: (env) => env.SESSIONS,
      directory: (env) => env.DIRECTORY,
      authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
    }),
  );
