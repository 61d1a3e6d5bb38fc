import type { Records } from "../core/session/records.ts";
import type { Sql } from "./sql.ts";

/**
 * Pieces are stored under the id that their file began with, so giving the file its final id moves none of
 * them.
 */
export function fileStore(sql: Sql): Records["files"] {
  const ids = (query: string, ...values: string[]): string[] =>
    sql.all<{ id: string }>(query, ...values).map(({ id }) => id);
  const FIRST_ID = "(SELECT first_id FROM files WHERE id = ?)";
  return {
    typeOf: (id) =>
      sql.all<{ type: string }>("SELECT media_type AS type FROM files WHERE id = ?", id)[0]?.type,
    begin(id, mediaType) {
      sql.all("INSERT INTO files VALUES (?, ?, ?)", id, id, mediaType);
    },
    addPiece(id, number, bytes) {
      sql.all("INSERT INTO file_pieces VALUES (?, ?, ?)", id, number, bytes);
    },
    rename(from, id) {
      sql.all("UPDATE files SET id = ? WHERE id = ?", id, from);
      sql.all("DELETE FROM file_holders WHERE file_id = ?", from);
    },
    piece(id, number) {
      const query = `SELECT bytes FROM file_pieces WHERE first_id = ${FIRST_ID} AND number = ?`;
      const bytes = sql.all<{ bytes: ArrayBuffer | Uint8Array }>(query, id, number)[0]?.bytes;
      return bytes instanceof ArrayBuffer ? new Uint8Array(bytes) : bytes;
    },
    delete(id) {
      sql.all(`DELETE FROM file_pieces WHERE first_id = ${FIRST_ID}`, id);
      sql.all("DELETE FROM file_holders WHERE file_id = ?", id);
      sql.all("DELETE FROM files WHERE id = ?", id);
    },
    holdersOf: (id) => ids("SELECT holder AS id FROM file_holders WHERE file_id = ?", id),
    heldBy: (holder) => ids("SELECT file_id AS id FROM file_holders WHERE holder = ?", holder),
    hold(id, holder, until) {
      sql.all("INSERT OR REPLACE INTO file_holders VALUES (?, ?, ?)", id, holder, until);
    },
    release(id) {
      sql.all("DELETE FROM file_holders WHERE file_id = ? AND until IS NOT NULL", id);
    },
    endHolds(now) {
      sql.all("DELETE FROM file_holders WHERE until <= ?", now);
      const [next] = sql.all<{ at: number | null }>("SELECT min(until) AS at FROM file_holders");
      return next?.at ?? null;
    },
    unheld: () => ids("SELECT id FROM files WHERE id NOT IN (SELECT file_id FROM file_holders)"),
  };
}
