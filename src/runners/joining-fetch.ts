import type { Pacer } from "./pacer.ts";

/** The `fetch` that a run offers to its provider. */
export function joiningFetch(_pacer: Pacer): typeof fetch {
  return (input, init) => fetch(input, init);
}
