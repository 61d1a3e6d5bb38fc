import { applyEdits } from "../fold/patch.ts";
import type { StateEdit } from "../protocol/events.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import { diff } from "./state-diff.ts";

/** What a tool did to the state, in a form that a regeneration can make again (E7). */
export interface StateChange {
  edits: StateEdit[];
  /** A fingerprint of the values that the edits replaced. */
  touched: string;
}

/** For an effect whose change of state was not recorded. It applies to no state. */
export const UNRECORDED_CHANGE: StateChange = { edits: [], touched: "" };

export function stateChangeOf(before: unknown, after: unknown): StateChange | undefined {
  const edits = [...diff(before, after)];
  return edits.length > 0 ? { edits, touched: touchedBy(edits, before) } : undefined;
}

/** The state with the change made again, or undefined if what it touched has other values now. */
export function redoStateChange({ edits, touched }: StateChange, state: unknown): unknown {
  if (touchedBy(edits, state) !== touched) return undefined;
  try {
    return applyEdits(state, edits);
  } catch {
    return undefined;
  }
}

/**
 * An index means nothing once its array has changed, so a change in an array touches all of it.
 * Stored fingerprints name each value by its JSON Pointer under `/state`.
 */
function touchedBy(edits: StateEdit[], state: unknown): string {
  const values = new Map<string, unknown>();
  for (const { path } of edits) {
    let [value, pointer] = [state, "/state"];
    for (const key of path) {
      if (typeof value !== "object" || value === null || Array.isArray(value)) break;
      value = Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
      pointer += `/${`${key}`.replaceAll("~", "~0").replaceAll("/", "~1")}`;
    }
    values.set(pointer, { value });
  }
  return fingerprint([...values]);
}
