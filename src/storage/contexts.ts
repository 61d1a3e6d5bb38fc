import type { ContextRecord, InstructionsRecord } from "../core/session/context.ts";
import type { Records } from "../core/session/records.ts";
import { Rows } from "./rows.ts";
import type { Sql } from "./sql.ts";

/** What the model got of memory, each time that changed. */
export function contextStore(sql: Sql): Records["contexts"] {
  const rows = new Rows<ContextRecord>(sql, "contexts", "id");
  const idOf = (query: string): number => sql.all<{ id: number | null }>(query)[0]?.id ?? 0;
  return {
    get: (id) => (id === 0 ? undefined : rows.get(id)),
    put: (record) => rows.put(record.id, JSON.stringify(record), { at: record.at }),
    lastId: () => idOf("SELECT max(id) AS id FROM contexts"),
    newestRemembered: () =>
      idOf(`SELECT id FROM contexts CROSS JOIN entries ON position = at
            WHERE remembered AND role IS NOT NULL ORDER BY at DESC, id DESC LIMIT 1`),
    *from(position) {
      const query = "SELECT id FROM contexts WHERE at >= ? ORDER BY +id";
      for (const { id } of sql.all<{ id: number }>(query, position))
        yield* [rows.get(id) ?? []].flat();
    },
  };
}

export function instructionStore(sql: Sql): Records["instructions"] {
  const rows = new Rows<InstructionsRecord>(sql, "instructions", "id");
  return {
    get: (id) => rows.get(id),
    put: (record) => void rows.insert(record.id, JSON.stringify(record)),
    deleteSince(position) {
      for (const { id } of sql.all<{ id: string }>("SELECT id FROM instructions"))
        if ((rows.get(id)?.since ?? 0) >= position) rows.delete(id);
    },
  };
}
