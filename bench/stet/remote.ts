import { defineSession } from "stet";

export { default } from "./worker.ts";

interface Env {
  DISPATCH_URL: string;
  API_URL: string;
  RUNNER_SECRET: string;
}

/** The minimal Worker, with its replies made by `node-runner.ts`. */
export class Chat extends defineSession<Env>((env) => ({
  runners: { dispatchUrl: env.DISPATCH_URL, apiUrl: env.API_URL, secret: env.RUNNER_SECRET },
})) {}
