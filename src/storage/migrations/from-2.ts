import type { Sql } from "../sql.ts";
import { type MigrationStep, readBody, writeBody } from "./step.ts";

/** Format 2 to format 3. */
export const FROM_2: MigrationStep = {
  begin(sql) {
    const saved = readBody<Saved>(sql, "meta", "head");
    if (saved) writeBody(sql, "meta", "head", { ...saved, head: upgradeHead(saved.head) });
  },
  passes: [
    {
      table: "entries",
      key: "position",
      where: "role = 'user' AND NOT addressed",
      visit: findTitle,
    },
    {
      table: "entries",
      key: "position",
      where: `role = 'user' AND (body = '+' OR instr(body, '"editOf"'))`,
      visit: markReplaced,
    },
  ],
  end(sql) {
    if (readBody<Saved>(sql, "meta", "head")?.head.life !== "deleted") return;
    for (const table of DROPPED_ON_DELETE) sql.all(`DROP TABLE ${table}`);
    sql.all("DROP INDEX jobs_due");
  },
};

const DROPPED_ON_DELETE =
  `pieces log entries contexts instructions turns states state_steps snapshots
  effects effect_uses inputs receipts approvals schedules feedback files file_pieces file_holders`.split(
    /\s+/,
  );

interface Saved {
  head: Head;
}

interface Head {
  life: string;
  title: string | null;
  name?: string | null;
  counts: object;
  mayExpire: boolean;
}

/** Format 2 did not say whether a person gave the title. It counts as theirs until `findTitle` has looked. */
function upgradeHead({ mayExpire: _, ...head }: Head): object {
  return { ...head, name: head.title, title: null, counts: { ...head.counts, effects: 0 } };
}

interface Entry {
  message: { editOf?: string; parts: { type: string; text?: string }[] };
}

function findTitle(sql: Sql, position: number): unknown {
  const saved = readBody<Saved>(sql, "meta", "head");
  if (!saved?.head.name) return "done";
  const { head } = saved;
  const { parts } = (readBody(sql, "entries", position) as Entry).message;
  const text = parts.map((part) => (part.type === "text" ? part.text?.trim() : "")).find(Boolean);
  const line = (text ?? "").slice(0, 320).replace(/\s+/g, " ");
  const title = [...line].slice(0, 80).join("").trim().toWellFormed();
  if (title === head.name) Object.assign(head, { title, name: null });
  else if (title && head.title === null && isRemembered(sql, position)) head.title = title;
  else return undefined;
  return writeBody(sql, "meta", "head", saved);
}

function isRemembered(sql: Sql, position: number): boolean {
  return sql.all("SELECT 1 FROM entries WHERE position = ? AND remembered", position).length > 0;
}

/** In format 2, a revert to an edit's branch and back took the mark off the turn that it replaced. */
function markReplaced(sql: Sql, position: number): void {
  const { editOf } = (readBody(sql, "entries", position) as Entry).message;
  if (editOf === undefined) return;
  sql.all(
    `UPDATE entries SET forgotten_by = 'edit' WHERE position < ?2 AND forgotten_by IS NOT 'edit'
     AND position >= (SELECT position FROM entries WHERE message_id = ?1)
     AND turn_id = (SELECT turn_id FROM entries WHERE message_id = ?1)`,
    editOf,
    position,
  );
}
