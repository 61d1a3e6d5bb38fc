import type { Part } from "../protocol/types.ts";
import { isToolPart } from "./tool-parts.ts";

/** A copy with some fields changed. An undefined field is removed, as JSON would remove it. */
export function patched<T extends object>(old: T, changes: object): T {
  const fields = Object.entries({ ...old, ...changes });
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as T;
}

/** The index at which the parts of the last step begin. */
export function currentStep(parts: Part[]): number {
  return parts.findLastIndex(({ type }) => type === "step-start") + 1;
}

/** The index of the last part with this type and id, or -1. Every call has the type `tool`. */
export type Find = (type: string, id?: string) => number;

/** A batch of deltas has few lookups, and a plain search is the cheapest way to make those. */
const PLAIN_LOOKUPS = 8;

/**
 * Finds parts in a list that only grows. After a few lookups it keeps an index, in which it looks at
 * each part once, so that a batch of many new parts does not cost a search each.
 */
export function finder(parts: Part[]): Find {
  const seen = new Map<string, number>();
  let oldest = parts.length;
  let next = oldest;
  let lookups = 0;
  const keyOf = (type: string, id?: string): string =>
    `${type.length} ${type}${id === undefined ? "" : ` ${id}`}`;
  const see = (at: number): void => {
    const part = parts[at] as Part & { id?: string };
    const key = isToolPart(part) ? keyOf("tool", part.toolCallId) : keyOf(part.type, part.id);
    seen.set(key, Math.max(at, seen.get(key) ?? at));
  };
  return (type, id) => {
    if (lookups++ < PLAIN_LOOKUPS) {
      return parts.findLastIndex((part: Part & { id?: string; toolCallId?: string }) =>
        type === "tool"
          ? part.toolCallId === id && isToolPart(part)
          : part.id === id && part.type === type,
      );
    }
    const key = keyOf(type, id);
    while (next < parts.length) see(next++);
    while (oldest > 0 && !seen.has(key)) see(--oldest);
    return seen.get(key) ?? -1;
  };
}
