import type * as z from "zod";
import { exportHead, exportItems } from "../../core/archive/export-schema.ts";
import { fromExport } from "../../core/archive/from-export.ts";
import type { ArchiveItem } from "../../core/archive/items.ts";
import type { ImportContext } from "../../core/archive/reading.ts";
import type { LeftOut } from "./left-out.ts";

/** What an export states and an import works out afresh. */
const DERIVED: Record<string, object> = {
  messages: { remembered: true },
  snapshots: { status: true },
};

/** Reads Stet's own format. What it leaves out is the `queue`, and fields that it does not know. */
export function readExport(
  file: Record<string, unknown>,
  context: ImportContext,
  leftOut: LeftOut,
): ArchiveItem[] {
  const items = fromExport(file, context);
  const kept: Record<string, unknown> = { ...exportHead.parse(file), id: file.id };
  const parts = new Map(
    items.flatMap((item) =>
      item.kind === "entries" ? [[item.value.position, item.value.message?.parts] as const] : [],
    ),
  );
  for (const [name, schema] of Object.entries<z.ZodType<object>>(exportItems)) {
    kept[name] = file[name];
    for (const [index, given] of ((file[name] ?? []) as { position: number }[]).entries()) {
      const stored = name === "messages" && { parts: parts.get(given.position) };
      const read = { ...DERIVED[name], ...schema.parse(given), ...stored };
      leftOut.compare(`${name}.${index}`, given, read);
    }
  }
  leftOut.compare("", file, kept);
  return items;
}
