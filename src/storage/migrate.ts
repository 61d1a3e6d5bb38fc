import { refuse } from "../core/protocol/errors.ts";
import { beginUpgrade, continueUpgrade } from "./from-format-1.ts";
import { FORMAT } from "./schema.ts";
import type { Sql } from "./sql.ts";

function formatOf(sql: Sql): number | undefined {
  if (sql.all("SELECT 1 FROM sqlite_master WHERE name = 'meta'").length === 0) return undefined;
  return Number(sql.all<{ body: string }>("SELECT body FROM meta WHERE key = 'format'")[0]?.body);
}

/**
 * L7. Takes one bounded step towards this format, in a transaction of its own, so that a kill
 * costs only that step. False if there was nothing to do.
 */
export function migrateStep(sql: Sql): boolean {
  const format = formatOf(sql);
  if (format === FORMAT) return sql.transaction(() => continueUpgrade(sql));
  if (format === 1) sql.transaction(() => beginUpgrade(sql));
  return format === 1;
}

/** L7. Takes the steps that are left. False if there is no storage, and then none is made (A1). */
export function migrate(sql: Sql): boolean {
  const format = formatOf(sql);
  if (format === undefined) return false;
  if (!(format <= FORMAT)) {
    refuse(
      "unavailable",
      `This session is stored in format ${format}; this release reads up to ${FORMAT}.`,
    );
  }
  while (migrateStep(sql));
  return true;
}
