import type { JSONValue } from "ai";
import { withNote } from "../context/results.ts";
import { isSettled, isToolPart, type ToolPart } from "../fold/tool-parts.ts";
import type { Chunk, Part } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { emitOutput, toolPartsOf } from "../session/open-turn.ts";
import { stored } from "../session/records.ts";
import { abandonRunningEffects } from "./ledger.ts";
import { replayNote } from "./replays.ts";
import { interruptedText } from "./wording.ts";

/** E2. The run is over, and whatever it started and did not finish may or may not have happened. */
export function abandonCallsInFlight(change: Change): void {
  const chunks = abandonRunningEffects(change).map(({ toolCallId, effect }) =>
    interruption(toolCallId, interruptedText(effect.repeatable)),
  );
  emitOutput(change, chunks);
  emitOutput(
    change,
    toolPartsOf(change).flatMap((part) => undeliveredResult(change, part)),
  );
}

/** E7. A call that was promised a stored result gets it, though its runner never reported back. */
function undeliveredResult({ records }: Change, part: ToolPart): Chunk[] {
  const { effectId, toolCallId } = part;
  const record = effectId && !isSettled(part) ? records.effects.get(effectId) : undefined;
  if (record?.effect.status !== "done" || record.toolCallId !== toolCallId) return [];
  records.effects.put({ ...record, toolCallId: "" });
  const { output = null } = record.effect;
  const modelOutput = withNote({ output }, replayNote(record)) as JSONValue;
  const providerMetadata = part.replayed && { stet: { modelOutput } };
  return [{ type: "tool-output-available", toolCallId, output, providerMetadata }];
}

/** Gives every part of the draft its last word, so that no settled message looks busy. */
export function closeOpenParts(change: Change): void {
  abandonCallsInFlight(change);
  const waiting = change.head.turn?.phase === "waiting";
  const chunks = stored(change.draft, "the draft").parts.flatMap((part): Chunk[] => {
    if (!isToolPart(part)) return endOfStream(part);
    if (isSettled(part)) return [];
    if (part.state === "approval-requested" || (waiting && part.state !== "input-streaming")) {
      return denial(part, "The turn ended before this call could run.");
    }
    return [interruption(part.toolCallId, "The call was interrupted before it finished.")];
  });
  emitOutput(change, chunks);
}

function endOfStream(part: Part): Chunk[] {
  if ((part.type !== "text" && part.type !== "reasoning") || part.state !== "streaming") return [];
  return [{ type: `${part.type}-end`, id: (part as { id?: string }).id ?? "" }];
}

function interruption(toolCallId: string, errorText: string): Chunk {
  const providerMetadata = { stet: { interrupted: true } };
  return { type: "tool-output-error", toolCallId, errorText, providerMetadata };
}

export function denial({ toolCallId, approval }: ToolPart, reason: string | undefined): Chunk[] {
  const denied: Chunk = { type: "tool-output-denied", toolCallId };
  if (!approval) return [denied];
  return [
    { type: "tool-approval-response", approvalId: approval.id, approved: false, reason },
    denied,
  ];
}
