import { createMCPClient } from "@ai-sdk/mcp";
import { isStepCount, streamText, tool, wrapLanguageModel } from "ai";
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import * as z from "zod";
import {
  defineSession,
  jwtAuth,
  Directory as StetDirectory,
  StetError,
  sessionHandle,
  sessionRoutes,
} from "../../src/index.ts";
import { modelOf } from "../support/provider-models.ts";

/** Tells the test's outside world, and waits for its answer. */
async function tell(env, path, body, signal?) {
  const response = await fetch(env.WORLD_URL + path, {
    method: "POST",
    body: JSON.stringify(body),
    signal,
  });
  if (response.status === 402) throw new StetError("failed_precondition", await response.text());
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Tells the world when the delta named by `metadata.tellAt` has come from the model. */
function telling({ env, metadata }, model) {
  const transform = (part, controller) => {
    controller.enqueue(part);
    if (part.delta && part.delta === metadata?.tellAt) void tell(env, "/heard", {});
  };
  const wrapStream = async ({ doStream }) => ({
    stream: (await doStream()).stream.pipeThrough(new TransformStream({ transform })),
  });
  return wrapLanguageModel({ model, middleware: { wrapStream } });
}

function toolsOf(turn) {
  const reaching = (name) =>
    tool({
      inputSchema: z.looseObject({}),
      execute: (input, options) => {
        const { idempotencyKey: key } = turn.call(options);
        if (input.note)
          turn.call(options).update((state) => ({ notes: [...state.notes, input.note] }));
        const signal = input.timeoutMs ? AbortSignal.timeout(input.timeoutMs) : undefined;
        return tell(
          turn.env,
          `/${name}`,
          { input, key, user: turn.user.id, metadata: turn.metadata },
          signal,
        );
      },
    });
  const note = tool({
    inputSchema: z.object({
      text: z.string(),
      times: z.number().optional(),
      fail: z.boolean().optional(),
    }),
    async execute({ text, times = 1, fail }, options) {
      turn.call(options).update((state) => ({ notes: [...state.notes, text.repeat(times)] }));
      await scheduler.wait(1);
      if (fail) throw new Error("The note was refused.");
      return "noted";
    },
  });
  const progress = tool({
    inputSchema: z.object({}),
    async *execute() {
      for (let n = 0; n < 3_000; n++) yield "so far ".repeat(n);
      yield "half";
      await tell(turn.env, "/progress", {});
      yield "whole";
    },
  });
  const pick = tool({ inputSchema: z.looseObject({}) });
  return {
    charge: reaching("charge"),
    lookup: reaching("lookup"),
    pay: reaching("pay"),
    tip: reaching("tip"),
    wipe: reaching("wipe"),
    note,
    progress,
    pick,
    confirm: pick,
  };
}

/** Yields each step, but for those that wait for the world, throw, or repeat a string. */
async function* perform(turn) {
  for (const step of turn.metadata.script) {
    if (step.wait) await tell(turn.env, `/${step.wait}`, {});
    else if (step.throws) throw new Error(step.throws);
    else if (step.times) yield "x".repeat(step.times);
    else if (step.mutates) turn.update((state) => void state.notes.push("x"));
    else if (step.state) turn.update(() => step.state);
    else if (step.drip)
      for (let n = 0; n < step.drip; n++)
        yield scheduler.wait(0).then(() => ({ type: "data-tick", id: "t", data: n }));
    else yield step;
  }
}

const teamsIn = (env) =>
  env.TEAMS && ((user) => ({ team: user.org ?? null, operator: user.staff === true }));

export class Session extends defineSession((env) => ({
  teams: teamsIn(env),
  initialState: { notes: [] },
  directory: () => env.DIRECTORY,
  canApprove: (user, call) => call.toolName !== "wipe" || user.admin === true,
  onTurnEnd: env.HOOKS ? (ending) => tell(env, "/ended", ending) : undefined,
  async admit(user, command) {
    if (!env.HOOKS) return;
    const { refuse } = await tell(env, "/admit", { user: user.id, ...command });
    if (refuse) throw new StetError("rate_limited", "Not now.", 7);
  },
  async reply(turn) {
    if (turn.metadata?.script) return perform(turn);
    const mcp =
      turn.metadata?.mcp &&
      (await createMCPClient({
        transport: { type: "http", url: turn.metadata.mcp, redirect: "follow" },
      }));
    return streamText({
      model: turn.model(telling(turn, modelOf("anthropic", env.MODEL_URL))),
      messages: turn.prompt,
      tools: turn.tools(
        mcp ? await mcp.tools() : toolsOf(turn),
        turn.metadata?.kinds ?? {
          lookup: "repeatable",
          note: "pure",
        },
      ),
      toolApproval: {
        pay: "user-approval",
        wipe: "user-approval",
        confirm: "user-approval",
        tip: "approved",
      },
      stopWhen: isStepCount(50),
      abortSignal: turn.metadata?.deaf ? undefined : turn.signal,
    });
  },
  ...JSON.parse(env.OPTIONS),
})) {
  crash() {
    this.ctx.abort();
  }

  alarmAt() {
    return this.ctx.storage.getAlarm();
  }

  sql(query) {
    return this.ctx.storage.sql.exec(query).toArray();
  }
}

export class Directory extends StetDirectory {
  async stetRecord(...letter) {
    if (this.env.HOOKS) await tell(this.env, "/directory", { sessionId: letter[0] });
    return super.stetRecord(...letter);
  }

  sql(query) {
    return this.ctx.storage.sql.exec(query).toArray();
  }
}

class Account {
  constructor(id) {
    this.id = id;
  }
}

function routes(env) {
  const byToken = jwtAuth({ secret: env.AUTH_SECRET });
  return sessionRoutes({
    sessions: () => env.SESSIONS,
    directory: () => env.DIRECTORY,
    teams: teamsIn(env),
    allowedOrigins: ["https://allowed.example"],
    limits: JSON.parse(env.OPTIONS).limits,
    authenticate(c) {
      const cookie = c.req.header("Cookie");
      if (cookie === "expired") throw new HTTPException(401);
      return cookie ? new Account(cookie) : byToken(c);
    },
  })
    .post("/object/:id/:method", async (c) => {
      const objects = "directory" in c.req.query() ? env.DIRECTORY : env.SESSIONS;
      const stub = objects.getByName(c.req.param("id"));
      return c.json(
        await stub[c.req.param("method")]((await c.req.json()).query).catch(
          (error) => error.message,
        ),
      );
    })
    .post("/as/:id", async (c) => {
      const session = sessionHandle(env.SESSIONS, c.req.param("id"), await byToken(c));
      const refusal = (error) => ({ error: error.toJSON() });
      return c.json(await session.command(await c.req.json()).catch(refusal));
    })
    .post("/handle/:id", async (c) => {
      const session = sessionHandle(env.SESSIONS, c.req.param("id"), { id: "cron" });
      await session.command({ type: "create" });
      const frames = await session.watch();
      const sent = await session.command({ type: "send", ...(await c.req.json()) });
      for await (const { events = [] } of frames)
        if (events.some(({ type }) => type === "turn-ended")) break;
      const refusal = await session
        .command({ type: "keep" })
        .catch((error) => error instanceof StetError && error.code);
      return c.json({ sent, refusal, view: await session.query({ type: "view" }) });
    });
}

let app: Hono | undefined;

export default {
  fetch(request, env) {
    app ??= new Hono().route("/api", routes(env));
    return app.fetch(request, env);
  },
};
