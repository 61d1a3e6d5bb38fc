import { Fault } from "../core/protocol/errors.ts";
import type { Sql, SqlValue } from "../storage/sql.ts";

export function durableSql(storage: DurableObjectStorage): Sql {
  return {
    all<Row>(query: string, ...values: SqlValue[]): Row[] {
      try {
        return storage.sql.exec(query, ...values).toArray() as Row[];
      } catch (error) {
        // SQLite never quotes a bound value, so its words may be logged.
        throw new Fault((error as Error).message);
      }
    },
    transaction: (work) => storage.transactionSync(work),
  };
}
