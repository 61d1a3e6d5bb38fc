import type { Records } from "../core/session/records.ts";
import type { Wait, WaitKind } from "../core/session/waits.ts";
import { Rows } from "./rows.ts";
import type { Sql } from "./sql.ts";

/** Each query of open waits repeats the condition of the index `waits_open`, so that SQLite uses it. */
const IS_OPEN = "status IN ('blocking', 'background')";

export function waitStore(sql: Sql): Records["waits"] {
  const rows = new Rows<Wait>(sql, "waits", "id");
  const select = (where: string, ...values: string[]): Wait[] =>
    rows.where(`${where} ORDER BY +number`, ...values);
  return {
    get: (id) => rows.get(id),
    put(wait) {
      const { id, kind, status, messageId } = wait;
      rows.put(id, JSON.stringify(wait), { kind, status, message_id: messageId });
    },
    delete: (id) => rows.delete(id),
    withStatus: (status) => select(`${IS_OPEN} AND status = ?`, status),
    openKinds: () =>
      sql
        .all<{ kind: WaitKind }>(
          `SELECT DISTINCT kind FROM waits INDEXED BY waits_open WHERE ${IS_OPEN}`,
        )
        .map(({ kind }) => kind),
    ofReply: (messageId) => select("message_id = ?", messageId),
    children: () => select("kind = 'child'"),
  };
}
