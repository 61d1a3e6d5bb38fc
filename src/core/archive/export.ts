import { fileIdsInJson } from "../files/reference.ts";
import { shownTitle } from "../view/title.ts";
import { EXPORT_HEADER } from "./export-schema.ts";
import { RECORD_KINDS } from "./record-kinds.ts";
import type { ExportSource } from "./sources.ts";

/** An export's JSON, a record at a time. It holds no token. */
export function* exportTexts(source: ExportSource): Generator<string, void> {
  const { head, state, queue, schedules } = source;
  const { id, memory, needsEffectsNote: effectsUntold, untoldResults } = head;
  const title = shownTitle(head, false);
  const baseSnapshotId = head.base.snapshotId;
  const top = { id, title, state, memory, baseSnapshotId, effectsUntold, untoldResults, queue };
  yield jsonOf(source, { ...EXPORT_HEADER, ...top, schedules }).slice(0, -1);
  for (const kind of Object.values(RECORD_KINDS)) {
    for (const [name, itemsOf] of Object.entries(kind.export ?? {})) {
      yield* listTexts(source, name, itemsOf(source));
    }
  }
  yield "}\n";
}

/** One more field of an export. */
export function* listTexts(
  source: ExportSource,
  name: string,
  items: Iterable<object>,
): Generator<string, void> {
  let separator = "";
  yield `,\n"${name}":[`;
  for (const item of items) {
    yield `${separator}\n${jsonOf(source, item)}`;
    separator = ",";
  }
  yield "]";
}

function jsonOf({ fileIds }: ExportSource, value: object): string {
  const json = JSON.stringify(value);
  for (const id of fileIdsInJson(json)) fileIds.add(id);
  return json;
}
