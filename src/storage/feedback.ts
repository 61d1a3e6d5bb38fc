import type { Feedback } from "../core/protocol/types.ts";
import type { Records } from "../core/session/records.ts";
import { LIST, type Sql, type SqlValue } from "./sql.ts";

export function feedbackStore(sql: Sql): Records["feedback"] {
  const select = (where: string, ...values: SqlValue[]): Feedback[] =>
    sql
      .all<{ body: string }>(`SELECT body FROM feedback WHERE ${where}`, ...values)
      .map(({ body }) => JSON.parse(body));
  return {
    of: (ids) => (ids ? select(`message_id IN ${LIST}`, JSON.stringify(ids)) : select("TRUE")),
    bytes(ids) {
      const rows = sql.all<{ id: string; bytes: number }>(
        `SELECT message_id AS id, sum(length(CAST(body AS BLOB))) AS bytes FROM feedback
         WHERE message_id IN ${LIST} GROUP BY message_id`,
        JSON.stringify(ids),
      );
      return new Map(rows.map(({ id, bytes }) => [id, bytes]));
    },
    put(feedback) {
      const { messageId, by } = feedback;
      sql.all(
        "INSERT OR REPLACE INTO feedback VALUES (?, ?, ?)",
        messageId,
        by,
        JSON.stringify(feedback),
      );
    },
    delete(messageId, by) {
      const query = "DELETE FROM feedback WHERE message_id = ? AND user_id = coalesce(?, user_id)";
      sql.all(query, messageId, by ?? null);
    },
  };
}
