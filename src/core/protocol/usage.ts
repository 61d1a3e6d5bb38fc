import { z } from "zod";
import type { Usage } from "./types.ts";

const tokens = z.number().min(0).max(Number.MAX_SAFE_INTEGER).optional();

const COUNTS = {
  inputTokens: tokens,
  outputTokens: tokens,
  cacheReadTokens: tokens,
  cacheWriteTokens: tokens,
  reasoningTokens: tokens,
} satisfies Record<Exclude<keyof Usage, "estimated">, unknown>;

export const usageSchema = z.object({ ...COUNTS, estimated: z.literal(true).optional() });

export function addUsage(a: Usage = {}, b: Usage = {}): Usage {
  const sum: Usage = {};
  for (const key of Object.keys(COUNTS) as (keyof typeof COUNTS)[]) {
    if (a[key] !== undefined || b[key] !== undefined) sum[key] = (a[key] ?? 0) + (b[key] ?? 0);
  }
  return a.estimated || b.estimated ? { ...sum, estimated: true } : sum;
}

export type UsageByModel = Record<string, Usage>;

export const usageByModelSchema = z.record(z.string().max(1_024), usageSchema);

export function addUsageByModel(a: UsageByModel = {}, b: UsageByModel = {}): UsageByModel {
  // A Map, so that a model named like a property of every object is still a key.
  const sum = new Map(Object.entries(a));
  for (const [id, usage] of Object.entries(b)) sum.set(id, addUsage(sum.get(id), usage));
  return Object.fromEntries(sum);
}

/** What `total` has more than `earlier`. A count that has not grown is left out. */
export function subtractUsage(total: Usage, earlier: Usage = {}): Usage {
  const added: Usage = {};
  for (const key of Object.keys(COUNTS) as (keyof typeof COUNTS)[]) {
    const more = (total[key] ?? 0) - (earlier[key] ?? 0);
    if (more > 0) added[key] = more;
  }
  return total.estimated && !earlier.estimated ? { ...added, estimated: true } : added;
}
