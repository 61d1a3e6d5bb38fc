import type { Change } from "../session/change.ts";
import type { Memory } from "../session/head.ts";
import type { Link } from "../session/records.ts";
import { currentState, emitState } from "./state.ts";

/** What changed when memory moved to another entry. Each list is oldest first. */
export interface MemoryMove {
  /** The last position that both memories hold. */
  keptThrough: number;
  forgotten: Link[];
  restored: Link[];
  /** Those among `forgotten` that are marked as replaced by an earlier edit. */
  replaced: Link[];
}

/** Points the session at another memory, and marks the entries that it forgets and restores (S3). */
export function moveMemory(change: Change, memory: Memory, cause: "revert" | "edit"): MemoryMove {
  const { head, records } = change;
  const [forgotten, restored]: [Link[], Link[]] = [[], []];
  // Both chains are walked back to where they meet, so the cost is that of the difference (L6).
  let [from, to] = [head.memory.position, memory.position];
  while (from !== to) {
    const link = records.entries.link(Math.max(from, to));
    (from > to ? forgotten : restored).push(link);
    if (from > to) from = link.parent;
    else to = link.parent;
  }
  forgotten.reverse();
  restored.reverse();
  // Any move from one version of a message to another marks the first version as replaced (O1).
  const [left, taken] = [forgotten, restored].map((links) => {
    const first = links.find(({ role }) => role !== null);
    return first && records.entries.versionGroupOf(first.position);
  });
  const mark = left !== undefined && left === taken ? "edit" : cause;
  const replaced = forgotten.filter((link) => records.entries.mark(link.position, mark) !== cause);
  for (const link of restored) records.entries.mark(link.position, null);

  const { stateId } = head.memory;
  head.memory = { ...memory };
  head.statePinned = true;
  if (stateId !== memory.stateId)
    emitState(change, records.states.get(stateId), currentState(change));
  return { keptThrough: from, forgotten, restored, replaced };
}

/** The turns whose replies or notes are among these entries. An input does not count: it outlives a regenerated turn. */
export function answeredTurns(links: Link[]): string[] {
  return [...new Set(links.flatMap(({ role, turnId }) => (role !== "user" && turnId) || []))];
}

export function rangesOf(links: Link[]): [from: number, to: number][] {
  const ranges: [number, number][] = [];
  for (const { position } of links) {
    const last = ranges.at(-1);
    if (last?.[1] === position - 1) last[1] = position;
    else ranges.push([position, position]);
  }
  return ranges;
}
