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

/**
 * Finds parts in a list that only grows. It looks back no further than it must, and at each part
 * once, so neither a delta late in a long reply nor a batch of many new parts costs a search each.
 */
export function finder(parts: Part[]): Find {
  const seen = new Map<string, number>();
  let oldest = parts.length;
  let next = oldest;
  const keyOf = (type: string, id?: string): string => JSON.stringify([type, id]);
  const see = (at: number): void => {
    const part = parts[at] as Part & { id?: string };
    const key = isToolPart(part) ? keyOf("tool", part.toolCallId) : keyOf(part.type, part.id);
    seen.set(key, Math.max(at, seen.get(key) ?? at));
  };
  return (type, id) => {
    const key = keyOf(type, id);
    while (next < parts.length) see(next++);
    while (oldest > 0 && !seen.has(key)) see(--oldest);
    return seen.get(key) ?? -1;
  };
}
