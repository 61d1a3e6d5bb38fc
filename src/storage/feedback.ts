import type { Feedback } from "../core/protocol/types.ts";
import type { Records } from "../core/session/records.ts";
import { Rows } from "./rows.ts";
import { LIST, type Sql } from "./sql.ts";

export function feedbackStore(sql: Sql): Records["feedback"] {
  const rows = new Rows<Feedback>(sql, "feedback", "message_id");
  return {
    of: (ids) =>
      ids ? rows.where(`message_id IN ${LIST}`, JSON.stringify(ids)) : rows.where("TRUE"),
    bytes(ids) {
      const sums = sql.all<{ id: string; bytes: number }>(
        `SELECT message_id AS id, sum(length(CAST(body AS BLOB))) AS bytes FROM feedback
         WHERE message_id IN ${LIST} GROUP BY message_id`,
        JSON.stringify(ids),
      );
      return new Map(sums.map(({ id, bytes }) => [id, bytes]));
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
