import { type Context, Hono } from "hono";
import { cors } from "hono/cors";
import { StetError, sessionHandle, sessionRoutes, type User } from "../index.ts";
import { chooseAuthentication } from "./authenticate.ts";
import { type Config, type Env, readConfig } from "./config.ts";
import { objectsOf } from "./objects.ts";
import { chooseTeams } from "./teams.ts";

/** Stet's routes under `/api`, and the two that the web app adds to them. */
export function appRoutes(env: Env): Hono<{ Bindings: Env }> {
  const config = readConfig(env);
  const authenticate = chooseAuthentication(config);
  const { sessions, directory } = objectsOf(env, config);
  const teams = chooseTeams(config);
  const api = sessionRoutes<Env>({
    sessions: () => sessions,
    directory: () => directory,
    authenticate,
    teams,
    allowedOrigins: config.ALLOWED_ORIGINS,
  });

  async function signedIn(c: Context): Promise<User> {
    const user = await authenticate(c);
    if (!user) throw new StetError("unauthenticated", "Send a valid bearer token.");
    return user;
  }

  api.use("/me", cors({ origin: config.ALLOWED_ORIGINS }));
  api.get("/me", async (c) => {
    const user = await signedIn(c);
    // DEV_USER is an operator, which `dev` says already.
    const place = user.id === config.DEV_USER ? undefined : teams?.(user);
    const side = place && (place.operator && place.team !== null ? "operator" : "customer");
    const dev = config.DEV_USER !== undefined;
    // Which model answers is one of the workings (O1).
    const model = side === "customer" && !dev ? undefined : replierName(config);
    return c.json({ id: user.id, model, dev, side });
  });

  if (config.DEV_USER) {
    api.post("/dev/sessions/:id/crash", async (c) => {
      await crash(sessions, c.req.param("id"), await signedIn(c));
      return c.json({});
    });
  }

  return new Hono<{ Bindings: Env }>()
    .route("/api", api)
    .notFound((c) => c.json({ error: new StetError("not_found", "There is no such route.") }, 404));
}

function replierName({ AGENT_URL, RUNNER_DISPATCH_URL, MODEL }: Config): string {
  if (AGENT_URL) return "agent";
  return RUNNER_DISPATCH_URL ? "runners" : MODEL;
}

async function crash(sessions: Env["SESSIONS"], sessionId: string, user: User): Promise<void> {
  const { role } = await sessionHandle(sessions, sessionId, user).query({ type: "view" });
  if (role !== "owner" && role !== "operator") {
    throw new StetError("forbidden", "Only the owner or an operator can crash a session.");
  }
  try {
    await sessions.getByName(sessionId).simulateCrash();
  } catch {
    // The call dies with the object that it aborts.
  }
}
