import type { Env } from "../../../src/app/config.ts";
import app, { Session as AppSession } from "../../../src/app/index.ts";

export { Directory, Quota } from "../../../src/app/index.ts";

/** A fake `AI` binding, which gets its streams from the loopback provider. */
function withAi(env: Env): Env {
  const run = async (model: string, inputs: object, { signal }: { signal?: AbortSignal }) => {
    const body = JSON.stringify({ model, ...inputs });
    const url = `${Reflect.get(env, "FAKE_AI_URL")}/chat/completions`;
    const response = await fetch(url, { method: "POST", body, signal });
    if (!response.ok) throw new Error(await response.text());
    return response.body;
  };
  return { ...env, AI: { run } as unknown as Env["AI"] };
}

export class Session extends AppSession {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, withAi(env));
  }
}

export default {
  fetch: (request, env, ctx) => app.fetch(request, withAi(env), ctx),
} satisfies ExportedHandler<Env>;
