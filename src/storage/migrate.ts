import { refuse } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { BACKFILL } from "./backfill.ts";
import { FROM_1 } from "./migrations/from-1.ts";
import { FROM_2 } from "./migrations/from-2.ts";
import type { MigrationStep, Pass } from "./migrations/step.ts";
import { FORMAT, formatOf, writeFormat } from "./schema.ts";
import type { Sql } from "./sql.ts";

/** By the format that each one writes. */
const STEPS: Record<number, MigrationStep> = { 2: FROM_1, 3: FROM_2 };

/** A transaction ends after this many rows, or once it has read `pageBytes`. */
const BATCH_ROWS = 500;

/** How far a list of passes has got. It is stored in `meta` until they are done. */
interface Progress {
  pass: number;
  after?: string | number;
}

/** Brings storage to the present format (L7). If there is no storage, none is made. */
export function migrate(sql: Sql): void {
  const format = formatOf(sql);
  if (format === undefined) return;
  if (!(format <= FORMAT)) {
    refuse(
      "unavailable",
      `This session is stored in format ${format}; this release reads up to ${FORMAT}.`,
    );
  }
  while (migrateBatch(sql));
}

/**
 * Does a bounded part of the migration in one transaction, so that a kill costs only that part.
 * False if there was nothing to do. A step writes its format first, so that no older release reads
 * a session that is half migrated.
 */
export function migrateBatch(sql: Sql): boolean {
  const format = formatOf(sql);
  if (format === undefined || !(format <= FORMAT)) return false;
  return sql.transaction(() => {
    const [current, next] = [STEPS[format], STEPS[format + 1]];
    if (current && continuePasses(sql, "upgrade", current)) return true;
    if (!next) return continuePasses(sql, "backfill", { passes: BACKFILL });
    next.begin(sql);
    writeFormat(sql, format + 1);
    saveProgress(sql, "upgrade", { pass: 0 });
    return true;
  });
}

function metaOf(sql: Sql, key: string): string | undefined {
  return sql.all<{ body: string }>("SELECT body FROM meta WHERE key = ?", key)[0]?.body;
}

function saveProgress(sql: Sql, name: string, progress: Progress): void {
  sql.all("INSERT OR REPLACE INTO meta VALUES (?, ?)", name, JSON.stringify(progress));
}

/** False if no progress is stored under that name, which means that these passes are not under way. */
function continuePasses(sql: Sql, name: string, step: Omit<MigrationStep, "begin">): boolean {
  const progress: Progress | null = JSON.parse(metaOf(sql, name) ?? "null");
  if (!progress) return false;
  const pass = step.passes[progress.pass];
  // A deleted session has no rows to visit, and may have lost the table too.
  const hasTable = sql.all("SELECT 1 FROM sqlite_master WHERE name = ?", pass?.table ?? "")[0];
  if (pass) {
    const after = hasTable ? visitRows(sql, pass, progress.after) : undefined;
    const next = after === undefined ? { pass: progress.pass + 1 } : { ...progress, after };
    saveProgress(sql, name, next);
  } else {
    step.end?.(sql);
    sql.all("DELETE FROM meta WHERE key = ?", name);
  }
  return true;
}

/** Returns the last key that it visited, or undefined if the pass is done. */
function visitRows(sql: Sql, pass: Pass, after: Progress["after"]): Progress["after"] {
  const { table, key, where = "TRUE" } = pass;
  const { pageBytes } = FIXED_LIMITS;
  // A body that is stored in `pieces` is not measured, and ends the batch.
  const query = `SELECT ${key} AS key, iif(body = '+', ?, length(body)) AS chars FROM ${table}
    WHERE ${key} > ? AND ${where} ORDER BY ${key} LIMIT 1`;
  let last = after ?? (key === "id" || key === "key" ? "" : -1);
  for (let rows = 0, chars = 0; rows < BATCH_ROWS && chars < pageBytes; rows++) {
    const [row] = sql.all<{ key: string | number; chars: number }>(query, pageBytes, last);
    if (!row || pass.visit(sql, row.key as never) === "done") return undefined;
    last = row.key;
    chars += row.chars;
  }
  return last;
}
