import type { Context } from "hono";
import * as z from "zod";
import { withRetries } from "../actors/handle.ts";
import { pack, type RpcText } from "../actors/rpc.ts";
import { stubOf } from "../actors/stubs.ts";
import { refuse, unwrap } from "../core/protocol/errors.ts";
import { idSchema, userSchema } from "../core/protocol/fields.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { parse } from "../core/protocol/parse.ts";
import { REPORTS, type ReportResults, type ReportType } from "../core/protocol/reports.ts";
import {
  emptyShape,
  errorShape,
  scheduleShape,
  shapeOf,
  workspaceFileFields,
} from "../core/protocol/shapes.ts";
import { type Api, jsonText, type RouteDescription } from "./api.ts";
import { bearerToken } from "./auth.ts";

/** Gives one report to the session, and returns its answer as JSON text. */
type Reporter = (report: object) => Promise<RpcText>;

const [text, number, json] = [z.string(), z.number(), z.unknown()];
const messages = z.array(z.looseObject({ role: text })) as z.ZodType as z.ZodType<never>;

const given = { messages, prompt: messages };

const ANSWERS: { [T in ReportType]: z.ZodType<NonNullable<ReportResults[T]>> } = {
  claim: shapeOf<NonNullable<ReportResults["claim"]>>({
    epoch: number,
    sessionId: text,
    threadId: text,
    turnId: text,
    messageId: text,
    attempt: number,
    user: userSchema,
    metadata: json.optional(),
    inputId: text,
    ...given,
    state: json,
    steps: number,
    stallMs: number,
    toolMs: number,
    leaseMs: number,
  }),
  append: z.object({ batch: number }),
  heartbeat: z.object({ leaseMs: number }),
  step: z.union([
    z.object({ action: z.literal("go"), given: z.object(given).optional() }),
    z.object({ action: z.enum(["pause", "end"]) }),
  ]),
  call: z.union([
    z.object({ verdict: z.literal("run"), key: text }),
    z.object({
      verdict: z.literal("done"),
      key: text,
      output: json,
      state: json.optional(),
      note: text.optional(),
    }),
    z.object({ verdict: z.literal("blocked"), key: text, approvalId: text.optional() }),
  ]),
  defer: z.union([z.object({ id: text, token: text }), z.object({ error: errorShape })]),
  result: z.object({
    waiting: z.literal(true).optional(),
    errorText: text.optional(),
    output: json.optional(),
    state: json.optional(),
    note: text.optional(),
  }),
  schedule: z.union([z.object({ schedule: scheduleShape }), z.object({ error: errorShape })]),
  "ask-for-human": emptyShape,
  workspace: shapeOf<ReportResults["workspace"]>({
    content: z.union([z.object({ text }), z.object({ base64: text })]).nullish(),
    files: z.array(z.object(workspaceFileFields)).optional(),
    matches: z.array(z.object({ path: text, line: number, text })).optional(),
    next: text.optional(),
    error: errorShape.optional(),
  }),
  finish: emptyShape,
};

/** The routes of remote runners. The session checks the token, so `authenticate` is not asked. */
export function addRunnerRoutes(api: Api): void {
  const { envelopeBytes, workspaceCallBytes } = FIXED_LIMITS;
  // JSON can double the size of the text that a call writes.
  const maxBytes =
    api.limits.replyBytes + api.limits.stateBytes + 2 * workspaceCallBytes + envelopeBytes;
  for (const [type, { summary, body: takes }] of Object.entries(REPORTS)) {
    const description: RouteDescription = {
      route: `POST /sessions/:id/runner/${type}`,
      name: `runner-${type}`,
      summary,
      takes,
      gives: ANSWERS[type as ReportType],
      bearer: "runner",
      noContent: type === "claim" ? "There is no work" : undefined,
    };
    api.add(description, async (c) => {
      const report = reporter(c, api);
      const body = await api.body(c, maxBytes, FIXED_LIMITS.reportDepth);
      return type === "claim"
        ? claim(c, report, body)
        : jsonText(c, await report({ ...body, type }));
    });
  }
}

function reporter(c: Context, api: Api): Reporter {
  const token = bearerToken(c.req.raw) ?? refuse("unauthenticated", "Send the dispatch's token.");
  const sessionId = parse(idSchema, c.req.param("id"));
  const sessions = api.options.sessions(c.env);
  return async (report) =>
    unwrap(await withRetries(() => stubOf(sessions, sessionId).stetReport(token, pack(report))));
}

/**
 * The object holds a claim for only part of a lease, and this asks again. So a lease is renewed
 * only while the request lives: the runtime ends it when it sees that the client has gone.
 */
async function claim(c: Context, report: Reporter, body: unknown): Promise<Response> {
  const { waitMs = 0, ...claimant } = parse(REPORTS.claim.body, body);
  const until = Date.now() + waitMs;
  do {
    const leftMs = Math.max(0, Math.min(waitMs, until - Date.now()));
    const work = await report({ type: "claim", ...claimant, waitMs: leftMs });
    if (work !== "null") return jsonText(c, work);
    // A runner that is not resident has given up its token by finding no work.
  } while (claimant.resident && Date.now() < until);
  return c.body(null, 204);
}
