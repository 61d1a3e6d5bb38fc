import { neededWaits } from "../core/calls/waits.ts";
import { InlineFiles } from "../core/files/inline.ts";
import type { SessionData } from "../core/session/change.ts";
import { mustExist } from "../core/session/records.ts";
import { groupVersion } from "../core/session/versions.ts";
import { CommitLog } from "./log.ts";
import type { Pass } from "./migrations/step.ts";
import { sqlRecords } from "./records.ts";
import type { Sql } from "./sql.ts";

/**
 * What a migration cannot do without the live rules: measure entries, move large inline files to the
 * file store, find the draft's waits, and group the versions of messages.
 * A migration asks for these passes by their index, so their
 * order is fixed. They run once the session is in the present format.
 */
export const BACKFILL: Pass[] = [
  { table: "entries", key: "position", where: "size IS NULL", visit: rewriteEntry },
  // An effect may repeat a file of its reply, so effects come after entries.
  { table: "effects", key: "id", visit: storeEffectFiles },
  { table: "inputs", key: "id", visit: storeInputFiles },
  { table: "meta", key: "key", where: "key = 'head'", visit: openBlockingWaits },
  { table: "entries", key: "position", where: "role IS NOT NULL", visit: findVersions },
];

function rewriteEntry(sql: Sql, position: number): void {
  const records = sqlRecords(sql);
  records.entries.rewrite(new InlineFiles(records).fromEntry(records.entries.get(position)));
}

function storeEffectFiles(sql: Sql, id: string): void {
  const records = sqlRecords(sql);
  const record = mustExist(records.effects.get(id), "an effect");
  const effect = new InlineFiles(records).fromPart(record.effect);
  if (effect.output !== record.effect.output) records.effects.put({ ...record, effect });
}

function storeInputFiles(sql: Sql, id: string): void {
  const records = sqlRecords(sql);
  const record = mustExist(records.inputs.get(id), "an input");
  const input = new InlineFiles(records).fromPart(record.input);
  if (input.parts !== record.input.parts) records.inputs.put({ ...record, input });
}

function openBlockingWaits(sql: Sql): void {
  const loaded = new CommitLog(sql).load(0);
  if (!loaded.head.turn) return;
  // A wait's policy reads no setting to say whether a call needs it.
  const session = { ...loaded, records: sqlRecords(sql), now: 0 } as Omit<
    SessionData,
    "settings"
  > as SessionData;
  for (const wait of neededWaits(session, () => false)) session.records.waits.put(wait);
}

function findVersions(sql: Sql, position: number): void {
  const records = sqlRecords(sql);
  groupVersion(records, records.entries.link(position));
}
