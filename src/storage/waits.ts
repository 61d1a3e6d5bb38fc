import type { Records } from "../core/session/records.ts";
import type { Wait, WaitKind } from "../core/session/waits.ts";
import { Rows } from "./rows.ts";
import type { Sql } from "./sql.ts";

/** Each query of open waits repeats the condition of the index `waits_open`, so that SQLite uses it. */
const IS_OPEN = "status != 'answered'";

export function waitStore(sql: Sql): Records["waits"] {
  const rows = new Rows<Wait>(sql, "waits", "id");
  return {
    get: (id) => rows.get(id),
    put(wait) {
      const { id, kind, status, messageId } = wait;
      rows.put(id, JSON.stringify(wait), { kind, status, message_id: messageId });
    },
    delete: (id) => rows.delete(id),
    withStatus: (status) =>
      sql
        .all<{ id: string; body: string }>(
          `SELECT id, body FROM waits WHERE ${IS_OPEN} AND status = ? ORDER BY number`,
          status,
        )
        .map(({ id, body }) => rows.parse(id, body)),
    openKinds: () =>
      sql
        .all<{ kind: WaitKind }>(
          `SELECT DISTINCT kind FROM waits INDEXED BY waits_open WHERE ${IS_OPEN}`,
        )
        .map(({ kind }) => kind),
    idsOfReply: (messageId) =>
      sql
        .all<{ id: string }>("SELECT id FROM waits WHERE message_id = ?", messageId)
        .map(({ id }) => id),
  };
}
