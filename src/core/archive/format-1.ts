import { isToolPart, toolCallOf } from "../fold/tool-parts.ts";
import { callSignature } from "../protocol/fingerprint.ts";
import type { Part } from "../protocol/types.ts";
import type { Entry } from "../session/entries.ts";
import { type EffectRecord, mustExist, type Records } from "../session/records.ts";
import { UNRECORDED_CHANGE } from "../session/state-change.ts";

/** An effect as format 1 stored and exported it. */
export type Format1Effect = Pick<EffectRecord, "effect" | "messageId" | "toolCallId">;

/** In format 1 only its own turn used an effect, and its change of state was not recorded. */
export function upgradeEffect(record: Format1Effect, inputId: string): EffectRecord {
  const { turnId, status } = record.effect;
  // Format 1 called most errors a failure. Only a verdict or a late result cleared `messageId` (E8).
  const threw = status === "failed" && record.messageId !== "";
  return {
    ...record,
    effect: { ...record.effect, status: threw ? "unknown" : status },
    uses: [{ turnId, inputId }],
    runs: [],
    stateChange: status === "done" ? UNRECORDED_CHANGE : undefined,
  };
}

/** Format 1's tool parts did not name their effects. Any other entry is returned as it is. */
function linkReply({ effects }: Records, entry: Entry): Entry {
  const { message } = entry;
  if (message?.role !== "assistant") return entry;
  const signed = effects.ofTurn(message.turnId ?? "").map(({ id }) => {
    const { tool, input } = mustExist(effects.get(id), "an effect").effect;
    return { id, signature: callSignature(tool, input) };
  });
  if (signed.length === 0) return entry;
  return { ...entry, message: { ...message, parts: linkEffects(message.parts, signed) } } as Entry;
}

/** One reply is held at a time. */
export function linkReplies(records: Records): void {
  const { entries, effects } = records;
  if (effects.before(undefined, 1).length === 0) return;
  for (let link = entries.after(0); link; link = entries.after(link.position)) {
    if (link.role !== "assistant") continue;
    const entry = entries.get(link.position);
    const linked = linkReply(records, entry);
    if (linked !== entry) entries.rewrite(linked);
  }
}

/**
 * `effects` are those of the reply's turn, oldest first. A call that has a result uses up its effect, as it
 * did when it ran.
 */
function linkEffects(parts: Part[], effects: { id: string; signature: string }[]): Part[] {
  const free = Map.groupBy(effects, ({ signature }) => signature);
  return parts.map((part) => {
    if (!isToolPart(part) || part.state === "output-denied") return part;
    const { toolName, input } = toolCallOf(part);
    const same = free.get(callSignature(toolName, input));
    const effect = part.state === "output-available" ? same?.shift() : same?.[0];
    const hasRun = part.state === "output-available" || part.state === "output-error";
    return effect && hasRun ? { ...part, effectId: effect.id } : part;
  });
}
