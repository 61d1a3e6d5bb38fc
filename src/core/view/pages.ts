import { FIXED_LIMITS } from "../protocol/limits.ts";

/** The longest run of candidates that fits a page, by count and by bytes; at least one (L6). */
export function fitPage<T extends { bytes: number }>(
  candidates: T[],
  limit: number,
): { items: T[]; hasMore: boolean } {
  const roomBytes = Math.max(FIXED_LIMITS.pageBytes, candidates[0]?.bytes ?? 0);
  return fitRoom(candidates, limit, roomBytes);
}

/** Like `fitPage` for a given number of bytes. The result may be empty. */
export function fitRoom<T extends { bytes: number }>(
  candidates: T[],
  limit: number,
  roomBytes: number,
): { items: T[]; hasMore: boolean } {
  const items: T[] = [];
  let bytes = 0;
  for (const candidate of candidates) {
    bytes += candidate.bytes;
    if (items.length === limit || bytes > roomBytes) break;
    items.push(candidate);
  }
  return { items, hasMore: items.length < candidates.length };
}
