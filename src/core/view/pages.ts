import { FIXED_LIMITS } from "../protocol/limits.ts";

/** L6. The longest run of candidates that fits a page, by count and by bytes; at least one. */
export function fitPage<T extends { bytes: number }>(
  candidates: T[],
  limit: number,
): { items: T[]; hasMore: boolean } {
  const items: T[] = [];
  let bytes = 0;
  for (const candidate of candidates) {
    bytes += candidate.bytes;
    if (items.length === limit || (items.length > 0 && bytes > FIXED_LIMITS.pageBytes)) break;
    items.push(candidate);
  }
  return { items, hasMore: items.length < candidates.length };
}
