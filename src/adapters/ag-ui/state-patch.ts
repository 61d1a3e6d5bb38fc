import { applyEdits } from "../../core/fold/patch.ts";
import type { StateEdit } from "../../core/protocol/events.ts";

export interface PatchOperation {
  op: "add" | "replace" | "remove";
  path: string;
  value?: unknown;
}

/** Stet's edits as a JSON Patch (RFC 6902), which can splice neither a string nor an array. */
export function* patchOf(before: unknown, edits: StateEdit[]): Generator<PatchOperation> {
  let state = before;
  for (const edit of edits) {
    const steps = edit.path.map((step) => `${step}`.replaceAll("~", "~0").replaceAll("/", "~1"));
    const path = ["", ...steps].join("/");
    const isNew = valueAt(state, edit.path) === undefined;
    state = applyEdits(state, [edit]);
    if (edit.op === "remove") yield { op: "remove", path };
    else if (edit.op === "splice" && Array.isArray(edit.value)) {
      const { start, end, value: items } = edit;
      for (let at = end - 1; at >= start; at--) yield { op: "remove", path: `${path}/${at}` };
      for (const [at, value] of items.entries()) {
        yield { op: "add", path: `${path}/${start + at}`, value };
      }
    } else yield { op: isNew ? "add" : "replace", path, value: valueAt(state, edit.path) };
  }
}

function valueAt(json: unknown, path: StateEdit["path"]): unknown {
  return path.reduce((parent, step) => Object.getOwnPropertyDescriptor(parent, step)?.value, json);
}
