import type { Message } from "../protocol/types.ts";
import type { Outsider } from "../view/outside.ts";
import { isShown, outsideMessage } from "../view/outside.ts";
import { exportMessages } from "./export-lists.ts";
import type { ExportSource } from "./sources.ts";

/** O1. A customer's export is the conversation as they see it, in a form that import takes. */
export function* outsideExportTexts(
  source: ExportSource,
  outsider: Outsider,
): Generator<string, void> {
  const { id, title } = source.head;
  let separator = "";
  yield `${JSON.stringify({ id, title }).slice(0, -1)},\n"messages":[`;
  for (const message of exportMessages(source) as Iterable<Message>) {
    if (!isShown(message, outsider)) continue;
    yield `${separator}\n${JSON.stringify(outsideMessage(message, outsider))}`;
    separator = ",";
  }
  yield "]}\n";
}
