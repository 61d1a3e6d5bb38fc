import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Change } from "../session/change.ts";
import type { Note } from "../session/entries.ts";
import { chainOf } from "../session/workspace.ts";
import { addNote } from "./entries.ts";

// What the model knows of the workspace (V2, V4).

/** The note on what people have changed since the model was last told. The caller must pass it on. */
export function takeFilesNote({ head, records }: Change): (Note & { kind: "files" }) | undefined {
  const { workspace, untoldAfter } = head.memory;
  if (untoldAfter === undefined) return undefined;
  delete head.memory.untoldAfter;
  const changed = new Set<string>();
  for (const { path, by } of chainOf(records.workspace, workspace, untoldAfter)) {
    if (path !== null && by !== null) changed.add(path);
  }
  const paths = [...changed].slice(0, FIXED_LIMITS.toldPaths).reverse();
  return paths.length > 0
    ? { kind: "files", paths, omitted: changed.size - paths.length }
    : undefined;
}

/**
 * For a prompt that is about to be built. In mid-turn this note stands before the reply's own steps, and
 * so changes the start of the prompt (P2). That is rare, because a tool result takes the note if it can.
 */
export function tellChangedFiles(change: Change): void {
  const note = takeFilesNote(change);
  if (note) addNote(change, note, null);
}

/** A step's prompt is being built. Its calls may write any path that does not change after this. */
export function markFilesSeen({ head }: Change, through?: number): void {
  if (!head.workspace) return;
  delete head.workspace.hasUnseenErasure;
  head.workspace.seenThrough = through ?? head.memory.untoldAfter ?? head.counts.fileChanges;
}
