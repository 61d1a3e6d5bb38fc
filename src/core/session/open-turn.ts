import { isSettled, isToolPart, type ToolPart, toolCallOf } from "../fold/tool-parts.ts";
import type { StepReport } from "../protocol/events.ts";
import type { Chunk, Part, User } from "../protocol/types.ts";
import type { Change, SessionData } from "./change.ts";
import { mustExist, type TurnRecord } from "./records.ts";
import { makesMark } from "./timeline.ts";
import type { OpenTurn } from "./turn.ts";
import type { Wait } from "./waits.ts";

export function openTurn({ head }: SessionData): OpenTurn {
  return mustExist(head.turn, "an open turn");
}

export function turnRecord({ records }: SessionData, turnId: string): TurnRecord {
  return mustExist(records.turns.get(turnId), "a turn");
}

export function toolPartsOf({ draft }: SessionData): ToolPart[] {
  return draft?.parts.filter(isToolPart) ?? [];
}

/**
 * The draft's calls that have no final result. Testing `state` first skips most parts of a long reply
 * cheaply.
 */
export function unsettledCalls({ draft }: SessionData): ToolPart[] {
  const mayBeOpen = (part: Part & { state?: string; preliminary?: boolean }): boolean =>
    part.state !== undefined &&
    part.state !== "done" &&
    (part.state !== "output-available" || part.preliminary === true);
  return (draft?.parts.filter(mayBeOpen) ?? [])
    .filter(isToolPart)
    .filter((part) => !isSettled(part));
}

/** The newest call in the draft with this id. A provider may have used the id before (E5). */
export function findCall({ draft }: SessionData, toolCallId: string): ToolPart | undefined {
  return draft?.parts.findLast(
    (part): part is ToolPart => isToolPart(part) && part.toolCallId === toolCallId,
  );
}

/** Output that the session itself adds to the draft. It does not count against the reply's limit. */
export function emitOutput(change: Change, chunks: Chunk[]): void {
  if (chunks.length === 0) return;
  const { id: messageId } = mustExist(change.draft, "the draft");
  const step = chunks.some(({ type }) => type === "finish-step") && {
    step: takeStepReport(change),
  };
  change.emit({
    type: "output",
    messageId,
    chunks,
    ...(chunks.some(makesMark) && { at: change.now }),
    ...step,
  });
}

function takeStepReport(change: Change): StepReport {
  const { run, attempt } = openTurn(change);
  const report = { model: attempt.prompt.model, usage: run.stepUsage };
  run.stepUsage = undefined;
  return report;
}

/** Whether the runner announces each call to this part's tool before it runs it (E1). */
export function announcesTool(session: SessionData, part: ToolPart): boolean {
  return openTurn(session).attempt.tools.announced.includes(toolCallOf(part).toolName);
}

/** The turn that an id from a send leads to. That is another one if the input was taken as a steer (R8). */
export function turnIdFor({ records }: SessionData, sentTurnId: string): string {
  return (
    (records.commands.get(steeredTurnKey(sentTurnId))?.result as string | undefined) ?? sentTurnId
  );
}

/**
 * The key in `commands` that maps a send's turn id to the turn that it steered. No command's id contains a
 * space.
 */
export function steeredTurnKey(sentTurnId: string): string {
  return `turn ${sentTurnId}`;
}

/** Whose call a wait is for. Whatever comes of it runs with their rights (W3). */
export function userOfWait(session: SessionData, { user, turnId }: Wait): User {
  return user ?? turnRecord(session, turnId).user;
}
