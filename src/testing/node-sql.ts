import { DatabaseSync, type StatementSync } from "node:sqlite";
import type { Sql, SqlValue } from "../storage/sql.ts";

/** A database in memory, on `node:sqlite`. */
export function nodeSql(): Sql {
  const database = new DatabaseSync(":memory:");
  const statements = new Map<string, StatementSync>();
  return {
    all<Row>(query: string, ...values: SqlValue[]): Row[] {
      const statement = statements.get(query) ?? database.prepare(query);
      statements.set(query, statement);
      return statement.all(...values) as Row[];
    },
    transaction(work) {
      database.exec("BEGIN");
      try {
        const result = work();
        database.exec("COMMIT");
        return result;
      } catch (error) {
        database.exec("ROLLBACK");
        throw error;
      }
    },
  };
}
