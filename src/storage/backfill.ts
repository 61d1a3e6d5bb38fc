import { InlineFiles } from "../core/files/inline.ts";
import { stored } from "../core/session/records.ts";
import type { Pass } from "./migrations/step.ts";
import { sqlRecords } from "./records.ts";
import type { Sql } from "./sql.ts";

/**
 * What a migration cannot do without the live rules: measure entries, and move large inline files to
 * the file store. These passes run on request, once the session is in the present format.
 */
export const BACKFILL: Pass[] = [
  { table: "entries", key: "position", where: "size IS NULL", visit: rewriteEntry },
  // An effect may repeat a file of its reply, so effects come after entries.
  { table: "effects", key: "id", visit: storeEffectFiles },
  { table: "inputs", key: "id", visit: storeInputFiles },
];

function rewriteEntry(sql: Sql, position: number): void {
  const records = sqlRecords(sql);
  records.entries.rewrite(new InlineFiles(records).fromEntry(records.entries.get(position)));
}

function storeEffectFiles(sql: Sql, id: string): void {
  const records = sqlRecords(sql);
  const record = stored(records.effects.get(id), "an effect");
  const effect = new InlineFiles(records).fromPart(record.effect);
  if (effect.output !== record.effect.output) records.effects.put({ ...record, effect });
}

function storeInputFiles(sql: Sql, id: string): void {
  const records = sqlRecords(sql);
  const record = stored(records.inputs.get(id), "an input");
  const input = new InlineFiles(records).fromPart(record.input);
  if (input.parts !== record.input.parts) records.inputs.put({ ...record, input });
}
