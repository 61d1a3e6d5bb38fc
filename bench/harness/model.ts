import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import type { Script } from "./script.ts";

/** What the model did for one script. Times are on the clock of `now`. */
export interface Call {
  /** When each token left, for a paced reply. */
  sentAt: number[];
  /** Of the latest step. */
  promptBytes: number;
  steps: number;
  endedAt?: number;
}

export interface Model {
  url: string;
  /** Null until the model has been asked. */
  call(script: Script): Promise<Call | null>;
  release(script: Script): Promise<unknown>;
  stop(): void;
}

export async function startModel(): Promise<Model> {
  const child = fork(join(import.meta.dirname, "model-server.ts"));
  const [port] = await once(child, "message");
  const url = `http://127.0.0.1:${port}`;
  const get = async (path: string) => (await (await fetch(url + path)).json()) as Call | null;
  return {
    url,
    call: ({ id }) => get(`/call/${id}`),
    release: ({ id }) => get(`/release/${id}`),
    stop: () => child.disconnect(),
  };
}
