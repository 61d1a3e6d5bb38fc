import type { Usage } from "./types.ts";

export function addUsage(a: Usage = {}, b: Usage = {}): Usage {
  const sum: Usage = {};
  for (const key of ["inputTokens", "outputTokens"] as const) {
    if (a[key] !== undefined || b[key] !== undefined) sum[key] = (a[key] ?? 0) + (b[key] ?? 0);
  }
  return sum;
}
