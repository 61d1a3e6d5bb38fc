import { Fault } from "../core/protocol/errors.ts";

/** What a request is made with: a service binding, or anything else that has a `fetch`. */
export interface Fetcher {
  fetch(url: string, init: RequestInit): Promise<Response>;
}

/** The result of the `fetcher` option of `owner`, or the global `fetch` if there is none. */
export function chooseFetcher<Env>(
  owner: string,
  fetcher: ((env: Env) => Fetcher) | undefined,
  env: Env,
): Fetcher {
  const chosen: Fetcher | undefined = fetcher ? fetcher(env) : globalThis;
  if (typeof chosen?.fetch === "function") return chosen;
  throw new Fault(`${owner}: \`fetcher\` gave nothing with a \`fetch\`. Is the binding declared?`);
}
