// `stet` under Node, which has no Durable Objects. A test can import the file that defines its
// Worker, and give that file's options to `testSession`.
import { checkSessionOptions } from "./engine/options.ts";

export * from "./portable.ts";

class NeedsWorkerd {
  constructor() {
    throw new Error(
      "A Durable Object needs workerd. Under Node, use testSession from stet/testing.",
    );
  }
}

export class Directory extends NeedsWorkerd {}

export function defineSession(definition: unknown): typeof NeedsWorkerd {
  if (typeof definition !== "function") checkSessionOptions(definition);
  return NeedsWorkerd;
}
