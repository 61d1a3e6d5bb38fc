import type { Message } from "../protocol/types.ts";
import { isShown, type Outsider, outsideMessage } from "../view/outside.ts";
import { shownTitle } from "../view/title.ts";
import { listTexts } from "./export.ts";
import { exportMessages } from "./export-lists.ts";
import { filePieces } from "./file-pieces.ts";
import type { ExportSource } from "./sources.ts";

/** A customer's export is the conversation as they see it, in a form that import takes (O1). */
export function* outsideExportTexts(
  source: ExportSource,
  outsider: Outsider,
): Generator<string, void> {
  const [id, title] = [source.head.id, shownTitle(source.head, true)];
  yield JSON.stringify({ id, title }).slice(0, -1);
  yield* listTexts(source, "messages", shownMessages(source, outsider));
  if (source.fileIds.size > 0) {
    yield* listTexts(source, "files", filePieces(source.records, source.fileIds));
  }
  yield "}\n";
}

function* shownMessages(source: ExportSource, outsider: Outsider): Generator<Message, void> {
  for (const message of exportMessages(source) as Iterable<Message>) {
    if (isShown(message, outsider)) yield outsideMessage(message, outsider);
  }
}
