import jsonPatch, { type Operation } from "fast-json-patch";
import { fingerprint } from "../protocol/fingerprint.ts";

/** What a tool did to the state, in a form that a regeneration can make again (E7). */
export interface StateChange {
  /** A JSON Patch on `{ state }`. */
  patch: Operation[];
  /** A fingerprint of the values that the patch replaced. */
  touched: string;
}

/** For an effect whose change of state was not recorded. It applies to no state. */
export const UNRECORDED_CHANGE: StateChange = { patch: [], touched: "" };

export function stateChangeOf(before: unknown, after: unknown): StateChange | undefined {
  const patch = jsonPatch.compare({ state: before }, { state: after });
  return patch.length > 0 ? { patch, touched: touchedBy(patch, before) } : undefined;
}

/** The state with the change made again, or undefined if what it touched has other values now. */
export function redoStateChange({ patch, touched }: StateChange, state: unknown): unknown {
  if (touchedBy(patch, state) !== touched) return undefined;
  try {
    return jsonPatch.applyPatch({ state }, patch, true, false).newDocument.state;
  } catch {
    return undefined;
  }
}

/** An index means nothing once its array has changed, so a change in an array touches all of it. */
function touchedBy(patch: Operation[], state: unknown): string {
  const values = new Map<string, unknown>();
  for (const { path } of patch) {
    let [value, reached]: [unknown, string] = [{ state }, ""];
    for (const step of path.split("/").slice(1)) {
      if (typeof value !== "object" || value === null || Array.isArray(value)) break;
      const key = jsonPatch.unescapePathComponent(step);
      value = Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
      reached += `/${step}`;
    }
    values.set(reached, { value });
  }
  return fingerprint([...values]);
}
