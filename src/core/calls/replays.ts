import type { ToolPart } from "../fold/tool-parts.ts";
import { currentState, setState, stateRefusal } from "../memory/state.ts";
import type { CallVerdict } from "../protocol/reports.ts";
import type { Change } from "../session/change.ts";
import { type EffectRecord, mustExist } from "../session/records.ts";
import { redoStateChange } from "../session/state-change.ts";
import { openTurnUse, putEffect, withUse } from "./ledger.ts";
import { REPLAY_NOTES } from "./wording.ts";
import { commitWrites, writesToRedo } from "./workspace-calls.ts";

/**
 * Answers a call with the stored result of a `done` effect (E7, E11). The first time that a turn replays the
 * effect, its changes to state and files are applied again too.
 */
export function replay(change: Change, record: EffectRecord, part: ToolPart): CallVerdict {
  const { stateChange, uses } = record;
  const use = openTurnUse(change);
  const last = uses.at(-1);
  // A call for another input can match an effect that turned out `done` late. The effect then moves to this
  // turn.
  const turnId = last?.inputId === use.inputId ? record.effect.turnId : use.turnId;
  let stateKept = last?.turnId === use.turnId ? last.stateKept : undefined;
  if ((stateChange || record.fileChanges) && last?.turnId !== use.turnId) {
    const before = currentState(change);
    const state = stateChange ? redoStateChange(stateChange, before) : before;
    const writes = writesToRedo(change, record.fileChanges);
    if (state === undefined || stateRefusal(change, state) || !writes) stateKept = true;
    else {
      setState(change, state);
      commitWrites(change, writes);
    }
  }
  const replayed: EffectRecord = {
    ...record,
    effect: { ...record.effect, turnId },
    messageId: mustExist(change.draft, "the draft").id,
    toolCallId: part.toolCallId,
    uses: withUse(uses, { ...use, stateKept }),
  };
  putEffect(change, replayed, part, { replayed: true });
  return {
    verdict: "done",
    key: record.effect.id,
    output: record.effect.output ?? null,
    note: replayNote(replayed),
    ...(stateChange && { state: currentState(change) }),
  };
}

/** Tells the model that the result which it is reading is an old one. */
export function replayNote({ effect, signature, uses, fileChanges }: EffectRecord): string {
  let lead = REPLAY_NOTES.stored;
  if (effect.output === undefined && signature !== undefined) lead = REPLAY_NOTES.erased;
  else if (effect.output === undefined && effect.settledBy) lead = REPLAY_NOTES.noResult;
  const kept = fileChanges ? REPLAY_NOTES.filesKept : REPLAY_NOTES.stateKept;
  const state = uses.at(-1)?.stateKept ? [kept] : [];
  return [lead, ...state, REPLAY_NOTES.askingAgain].join(" ");
}
