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
