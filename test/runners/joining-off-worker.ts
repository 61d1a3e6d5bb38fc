// The ready-made Worker, but with a `turn.fetch` that joins nothing.
import type { Env } from "../../src/app/config.ts";
import { sessionOptions } from "../../src/app/session.ts";
import { defineSession } from "../../src/index.ts";

export { Directory, default, Quota } from "../../src/app/index.ts";

const plain: typeof fetch = (input, init) => fetch(input, init);

export class Session extends defineSession((env: Env) => {
  const options = sessionOptions(env);
  return { ...options, reply: (turn) => options.reply(Object.assign(turn, { fetch: plain })) };
}) {}
