import { lateResultsIn } from "../calls/effect-notes.ts";
import { effectsKnownTo } from "../calls/known-effects.ts";
import { detached, withStatus } from "../calls/ledger.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { ArchiveValues } from "./items.ts";
import type { ForkSource } from "./sources.ts";

/** The effects of the fork's inputs, and every one whose outcome is still open (E6, E7). */
export function* forkEffects({
  session,
  links,
  end,
}: ForkSource): Generator<ArchiveValues["effects"]> {
  const { records } = session;
  const inputIds = links.flatMap(({ role, messageId }) => (role === "user" && messageId) || []);
  const known = new Set(effectsKnownTo(session, links));
  const told = new Map(lateResultsIn(session, links).map(({ id, status }) => [id, status]));
  const rows = [
    ...records.effects.ofInputs(inputIds),
    ...records.effects.unknown(),
    ...records.effects.running(),
  ];
  const untold: string[] = [];
  for (const id of new Set(rows.sort((a, b) => a.number - b.number).map((row) => row.id))) {
    const found = records.effects.get(id);
    if (!found) continue;
    const record = found.effect.status === "running" ? withStatus(found, "unknown") : found;
    const remembered = known.has(id);
    const needsNote = record.late && told.get(id) !== record.effect.status;
    if (remembered && needsNote) untold.push(id);
    end.effectsUntold ||= !remembered || needsNote;
    yield { record: detached(records, record), remembered };
  }
  end.untoldResults = untold.slice(-FIXED_LIMITS.toldEffects);
}
