import { env } from "cloudflare:workers";
import * as app from "../../src/app/index.ts";

// The ready-made Worker, with its clock moved by CLOCK_SHIFT_MS.
export { Directory, default, Quota } from "../../src/app/index.ts";

const now = Date.now;
Date.now = () => now() + Number((env as { CLOCK_SHIFT_MS?: string }).CLOCK_SHIFT_MS ?? 0);

/** Alarms run by the real clock, and workerd can lose one that is set for a time that has passed. */
export class Session extends app.Session {
  constructor(ctx, env) {
    super(ctx, env);
    const setAlarm = ctx.storage.setAlarm.bind(ctx.storage);
    ctx.storage.setAlarm = (at) => setAlarm(Math.max(at, now() + 100));
  }
}
