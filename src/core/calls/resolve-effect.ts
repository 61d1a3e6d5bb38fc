import { refuse } from "../protocol/errors.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import type { Effect } from "../protocol/types.ts";
import { type Actor, mayDecide } from "../session/access.ts";
import type { Change } from "../session/change.ts";
import { storeLateOutcome } from "./effect-notes.ts";
import { withStatus } from "./ledger.ts";

/**
 * The command by which a person sets the outcome of an unknown effect, or corrects a person's
 * earlier verdict (E9).
 */
export function resolveEffect(
  change: Change,
  { effectId, status, output }: { effectId: string; status: "done" | "failed"; output?: unknown },
  { user }: Actor,
): Effect {
  const record =
    change.records.effects.get(effectId) ?? refuse("not_found", "There is no such effect.");
  const { effect, runs } = record;
  const toolCallId = runs.at(-1)?.toolCallId ?? record.toolCallId;
  if (!mayDecide(change, { user }, { toolCallId, toolName: effect.tool, input: effect.input })) {
    refuse("forbidden", "Only someone who may approve this call may settle it.");
  }
  const isCorrection =
    effect.settledBy !== undefined &&
    fingerprint([status, output]) !== fingerprint([effect.status, effect.output]);
  if (effect.status !== "unknown" && !isCorrection) {
    refuse("conflict", `That effect is ${effect.status}, not unknown.`);
  }
  const settled = withStatus(record, status, output);
  const verdict = { ...settled.effect, settledBy: user.id };
  storeLateOutcome(change, { ...settled, effect: verdict }, false);
  return verdict;
}
