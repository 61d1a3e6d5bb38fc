import type { StateEdit } from "../protocol/events.ts";

type Container = Record<string | number, unknown>;

/** The value with these edits made. It is not changed, and what they do not touch keeps its identity (F5). */
export function applyEdits(value: unknown, edits: StateEdit[]): unknown {
  const root: Container = { value };
  const copies = new Set<unknown>();
  for (const edit of edits) {
    let [parent, key]: [Container, string | number] = [root, "value"];
    for (const step of edit.path) {
      const child = parent[key] as Container;
      if (!copies.has(child)) parent[key] = Array.isArray(child) ? [...child] : { ...child };
      [parent, key] = [parent[key] as Container, step];
      copies.add(parent);
    }
    if (edit.op === "remove" && Array.isArray(parent)) parent.splice(Number(key), 1);
    else if (edit.op === "remove") delete parent[key];
    else if (edit.op === "set") parent[key] = edit.value;
    else {
      // Strings and arrays have both of these methods.
      const old = parent[key] as unknown[];
      parent[key] = old.slice(0, edit.start).concat(edit.value, old.slice(edit.end));
    }
  }
  return root.value;
}
