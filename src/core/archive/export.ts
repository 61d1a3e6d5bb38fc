import { EXPORT_HEADER } from "./export-schema.ts";
import { RECORD_KINDS } from "./record-kinds.ts";
import type { ExportSource } from "./sources.ts";

/** An export's JSON, a record at a time. It holds no token. */
export function* exportTexts(source: ExportSource): Generator<string, void> {
  const { head, state, queue } = source;
  const { id, title, memory, effectsUntold, untoldResults } = head;
  const baseSnapshotId = head.base.snapshotId;
  const top = { id, title, state, memory, baseSnapshotId, effectsUntold, untoldResults, queue };
  yield JSON.stringify({ ...EXPORT_HEADER, ...top }).slice(0, -1);
  for (const kind of Object.values(RECORD_KINDS)) {
    for (const [name, itemsOf] of Object.entries(kind.export ?? {})) {
      let separator = "";
      yield `,\n"${name}":[`;
      for (const item of itemsOf(source)) {
        yield `${separator}\n${JSON.stringify(item)}`;
        separator = ",";
      }
      yield "]";
    }
  }
  yield "}\n";
}
