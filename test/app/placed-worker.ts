// The ready-made Worker, on bindings that log where each object is asked for. Local workerd has no
// jurisdictions and ignores hints, so nothing else could show them.
import * as app from "../../src/app/index.ts";

export { Directory, Quota } from "../../src/app/index.ts";

function watched(binding: string, real, jurisdiction?: string) {
  const seen = (options) =>
    console.log(JSON.stringify({ event: "stub", binding, jurisdiction, ...options }));
  return {
    idFromName: (name) => real.idFromName(name),
    idFromString: (id) => real.idFromString(id),
    get: (id, options) => seen(options) ?? real.get(id),
    getByName: (name, options) => seen(options) ?? real.getByName(name),
    jurisdiction: (name) => watched(binding, real, name),
  };
}

function watchedEnv(env) {
  const bindings = ["SESSIONS", "DIRECTORY", "QUOTA"].map((name) => [
    name,
    watched(name, env[name]),
  ]);
  return { ...env, ...Object.fromEntries(bindings) };
}

export class Session extends app.Session {
  constructor(ctx, env) {
    super(ctx, watchedEnv(env));
  }
}

export default { fetch: (request, env, ctx) => app.default.fetch(request, watchedEnv(env), ctx) };
