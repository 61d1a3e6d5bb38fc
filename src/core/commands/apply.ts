import { refuse } from "../protocol/errors.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import type { Caller } from "../session/access.ts";
import { accessOf, authorize } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { CommandRecord } from "../session/records.ts";
import type { Giver } from "./row.ts";
import { columnOf } from "./row.ts";
import type { Command, Query } from "./table.ts";
import { commandRow, queryRow } from "./table.ts";

/** A valid command, with who gave it and what identifies it. */
export interface CommandRequest {
  sessionId: string;
  caller: Caller;
  id: string;
  command: Command;
}

/** A request that has passed the access check. With `repeat`, it was answered before. */
export interface CheckedCommand extends Giver {
  command: Command;
  fingerprint: string;
  repeat?: CommandRecord;
}

/** Checks access, and finds the first answer if the command is a repeat (L3). */
export function checkCommand(session: SessionData, request: CommandRequest): CheckedCommand {
  const { head, records } = session;
  const { caller, id, command, sessionId } = request;
  const known = { id, sessionId, command, fingerprint: fingerprint(command) };
  const earlier = head.life === "absent" ? undefined : records.commands.get(id);
  const isRepeat =
    earlier?.userId === caller.user?.id && earlier?.fingerprint === known.fingerprint;
  // The first answer stands even if that command, such as a revert, changed what its giver may do.
  if (isRepeat && caller.user && (head.life === "deleted" || accessOf(head, caller, session.now))) {
    return { ...known, user: caller.user, repeat: earlier };
  }
  const role = columnOf(commandRow(command.type).role, command, head);
  if (role !== "anyone" || !caller.user)
    authorize(session, caller, role === "anyone" ? "owner" : role);
  const user = caller.user ?? refuse("forbidden", "A share only lets you read.");
  if (earlier) refuse("conflict", ID_TAKEN);
  return { ...known, user };
}

const ID_TAKEN = "That id was used for another command.";

/** Runs a command's rule, and keeps its answer. It throws a refusal. */
export function applyCommand(change: Change, checked: CheckedCommand): object {
  const { command, id, user, fingerprint } = checked;
  const { rule, keepsAnswer } = commandRow(command.type);
  const result = rule(change, command, checked) as object;
  // An urgent stop may have taken the id since the check.
  if (keepsAnswer && !change.records.commands.add(id, { userId: user.id, fingerprint, result })) {
    refuse("conflict", ID_TAKEN);
  }
  return result;
}

export function answerQuery(session: SessionData, caller: Caller, query: Query): unknown {
  const { role, read } = queryRow(query.type);
  authorize(session, caller, role);
  return read(session, query, caller);
}
