import { applyEdits } from "../core/fold/patch.ts";
import type { StateEdit } from "../core/protocol/events.ts";
import { byteLength } from "../core/protocol/json.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Records } from "../core/session/records.ts";
import { editsBetween } from "../core/session/state-diff.ts";
import { Rows } from "./rows.ts";
import { KEPT } from "./schema.ts";
import { LIST, type Sql } from "./sql.ts";

/** Rows of `state_steps`: the whole copy at `copy`, and the edits after it up to `step`. */
interface Steps {
  copy: number;
  step: number;
}

/** `bytes` is the size of the whole state. A version with no `copy` holds it in its own body. */
type Version = { bytes: number } & (Steps | { copy: null; step: null });

/**
 * Versions of the state. A large one points into a list of steps that only grows: a whole copy, edits to it,
 * and in time another copy. A copy goes, with its edits, when no version points there (F5).
 */
export function stateStore(sql: Sql): Records["states"] {
  const rows = new Rows<unknown>(sql, "states", "id");
  const steps = new Rows<unknown>(sql, "state_steps", "step");
  const versionOf = (id: number): Version | undefined =>
    sql.all<Version>("SELECT bytes, copy, step FROM states WHERE id = ?", id)[0];

  function read({ copy, step }: Steps): unknown {
    const query = "SELECT step, body FROM state_steps WHERE step > ? AND step <= ? ORDER BY step";
    const edits = sql
      .all<{ step: number; body: string }>(query, copy, step)
      .flatMap((row) => steps.parse(row.step, row.body) as StateEdit[]);
    return applyEdits(steps.get(copy), edits);
  }

  /**
   * A new whole copy is stored before the edits grow larger than it or become many, so that reading stays
   * quick.
   */
  function append(state: unknown, json: string): Steps {
    const [last] = sql.all<Steps & { spent: number }>(
      "SELECT copy, step, spent FROM state_steps ORDER BY step DESC LIMIT 1",
    );
    const step = (last?.step ?? 0) + 1;
    if (last && step - last.copy <= FIXED_LIMITS.stateSteps) {
      const edits = editsBetween(read(last), state, json);
      const body = JSON.stringify(edits);
      const spent = last.spent + body.length;
      if (edits && spent < json.length) {
        steps.put(step, body, { copy: last.copy, spent });
        return { copy: last.copy, step };
      }
    }
    steps.put(step, json, { copy: step, spent: 0 });
    return { copy: step, step };
  }

  function release(old: Version | undefined): void {
    if (!old?.copy || sql.all("SELECT 1 FROM states WHERE copy = ? LIMIT 1", old.copy)[0]) return;
    const query = "SELECT step FROM state_steps WHERE step BETWEEN ?1 AND ?1 + ?2 AND copy = ?1";
    for (const { step } of sql.all<Steps>(query, old.copy, FIXED_LIMITS.stateSteps))
      steps.delete(step);
  }

  function oldest(except: number[], spared: number[]): number | undefined {
    const query = `SELECT id FROM states WHERE id NOT IN ${LIST} AND NOT EXISTS
      (SELECT 1 FROM snapshots WHERE state_id = states.id AND named IN (${spared})) ORDER BY id LIMIT 1`;
    return sql.all<{ id: number }>(query, JSON.stringify(except))[0]?.id;
  }

  return {
    ids: () => sql.all<{ id: number }>("SELECT id FROM states ORDER BY id").map(({ id }) => id),
    has: (id) => versionOf(id) !== undefined,
    get(id) {
      const version = versionOf(id);
      return version?.copy ? read(version) : rows.get(id);
    },
    put(id, state) {
      const json = JSON.stringify(state);
      const [old, bytes] = [versionOf(id), byteLength(json)];
      if (json.length > FIXED_LIMITS.wholeStateChars)
        rows.put(id, "null", { bytes, ...append(state, json) });
      else rows.put(id, json, { bytes, copy: null, step: null });
      release(old);
      return bytes - (old?.bytes ?? 0);
    },
    delete(id) {
      const old = versionOf(id);
      rows.delete(id);
      release(old);
      return -(old?.bytes ?? 0);
    },
    oldestExcept: (ids) => oldest(ids, [KEPT.always, KEPT.longest]) ?? oldest(ids, [KEPT.always]),
  };
}
