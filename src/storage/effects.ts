import { callSignature, type Signatures } from "../core/protocol/fingerprint.ts";
import { byteLength } from "../core/protocol/json.ts";
import type { Effect } from "../core/protocol/types.ts";
import {
  type EffectRecord,
  type EffectRow,
  type Records,
  turnsUsingEffect,
} from "../core/session/records.ts";
import { Rows } from "./rows.ts";
import { LIST, lists, type Sql, type SqlValue } from "./sql.ts";

/**
 * The ledger. `effect_uses` repeats each record's `uses` and signatures, so that a turn, an input and a call
 * can find it.
 */
export function effectStore(sql: Sql): Records["effects"] {
  const rows = new Rows<EffectRecord>(sql, "effects", "id");
  const select = (where: string, ...values: SqlValue[]): EffectRow[] =>
    sql.all(
      `SELECT id, number, status, bytes FROM effects WHERE ${where} ORDER BY +number`,
      ...values,
    );
  const selectOf = (call: Signatures | undefined, where: string, ...values: SqlValue[]) =>
    call
      ? select(
          `${where} AND (signature = ? OR raw_signature = ?)`,
          ...values,
          call.parsed,
          call.raw ?? null,
        )
      : select(where, ...values);
  const usedBy = (where: string): string =>
    `id IN (SELECT effect_id FROM effect_uses WHERE ${where})`;
  const placeOf = (id: string) =>
    sql.all<{ number: number; remembered: number }>(
      "SELECT number, remembered FROM effects WHERE id = ?",
      id,
    )[0];

  return {
    get: (id) => rows.get(id),
    sizes: (ids) =>
      new Map(select(`id IN ${LIST}`, JSON.stringify(ids)).map(({ id, bytes }) => [id, bytes])),
    put(record, remembered) {
      const { id, turnId, status, tool, input, settledBy = null } = record.effect;
      const text = JSON.stringify(record);
      const signature = record.signature ?? callSignature(tool, input);
      rows.put(id, text, {
        turn_id: turnId,
        status,
        remembered: Number(remembered ?? placeOf(id)?.remembered ?? true),
        bytes: byteLength(text),
        signature,
        settled_by: settledBy,
        raw_signature: record.rawSignature ?? null,
      });
      const knowing = new Set(turnsUsingEffect(record));
      sql.all(
        `INSERT INTO effect_uses SELECT value ->> 0, ?1, value ->> 1, value ->> 2, ?2, ?3 FROM json_each(?4)
         WHERE TRUE ON CONFLICT DO UPDATE SET (knows, signature, raw_signature) = (excluded.knows, ?2, ?3)
         WHERE (knows, signature, raw_signature) IS NOT (excluded.knows, ?2, ?3)`,
        id,
        signature,
        record.rawSignature ?? null,
        JSON.stringify(
          record.uses.map((use) => [use.turnId, use.inputId, knowing.has(use.turnId)]),
        ),
      );
    },
    delete(id) {
      for (const { turnId } of rows.get(id)?.uses ?? []) {
        sql.all("DELETE FROM effect_uses WHERE turn_id = ? AND effect_id = ?", turnId, id);
      }
      rows.delete(id);
    },
    statuses: (ids) =>
      lists(ids)
        .flatMap((list) =>
          sql.all<{ id: string; status: Effect["status"]; settledBy: string | null }>(
            `SELECT effects.id, status, settled_by AS settledBy
             FROM json_each(?) CROSS JOIN effects ON effects.id = value ORDER BY key`,
            list,
          ),
        )
        .map(({ id, status, settledBy }) => ({
          id,
          status,
          ...(settledBy !== null && { settledBy }),
        })),
    ofTurn: (turnId) => select(usedBy("turn_id = ?"), turnId),
    ofInputs: (inputIds) =>
      lists(inputIds).flatMap((list) => select(usedBy(`input_id IN ${LIST}`), list)),
    ofCallInInput: (inputId, { parsed, raw = null }, stem) =>
      select(
        `id IN (SELECT effect_id FROM effect_uses WHERE input_id = ?1 AND signature = ?2
           UNION ALL SELECT effect_id FROM effect_uses WHERE input_id = ?1 AND raw_signature = ?3
           UNION ALL SELECT id FROM effects WHERE id BETWEEN ?4 AND ?4 || '~')`,
        inputId,
        parsed,
        raw,
        stem,
      ),
    unknown: (call) => selectOf(call, "status = 'unknown'"),
    running: () => select("status = 'running'"),
    ofCall: (ids, call) => lists(ids).flatMap((list) => selectOf(call, `id IN ${LIST}`, list)),
    knownTo: (turnIds) =>
      lists(turnIds).flatMap((list) =>
        sql.all(
          `SELECT effect_id AS id, turn_id AS turnId FROM effect_uses WHERE turn_id IN ${LIST} AND knows`,
          list,
        ),
      ),
    mark(ids, remembered) {
      const query = `UPDATE effects SET remembered = ? WHERE id IN ${LIST}`;
      for (const list of lists(ids)) sql.all(query, Number(remembered), list);
    },
    forgotten: () => select("NOT remembered AND status != 'failed'"),
    all: () => select("TRUE"),
    before: (id, limit) =>
      sql.all(
        "SELECT id, bytes FROM effects WHERE number < ? ORDER BY number DESC LIMIT +?",
        (id === undefined ? undefined : placeOf(id)?.number) ?? Number.MAX_SAFE_INTEGER,
        limit,
      ),
  };
}
