import { refuse } from "../protocol/errors.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import { isObject } from "../protocol/is-object.ts";
import type { User } from "../protocol/types.ts";
import { type Actor, accessOf, authorize, type Caller, creatorRole } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { userOfWait } from "../session/open-turn.ts";
import type { CommandRecord } from "../session/records.ts";
import { steerableTurnId } from "../turns/steers.ts";
import { outsiderOf } from "../view/outside.ts";
import { columnOf } from "./row.ts";
import { type Command, commandRow, type Query, queryRow } from "./table.ts";

/** A valid command, with who gave it and what identifies it. */
export interface CommandRequest {
  sessionId: string;
  caller: Caller;
  id: string;
  command: Command;
  traceparent?: string;
}

/** A request that has passed the access check. With `repeat`, it was answered before. */
export interface CheckedCommand extends Actor {
  command: Command;
  fingerprint: string;
  traceparent?: string;
  repeat?: CommandRecord;
}

const ID_TAKEN = "That id was used for another command.";

/** Checks access, and finds the first answer if the command is a repeat (L3). */
export function checkCommand(session: SessionData, request: CommandRequest): CheckedCommand {
  const { head, records, settings } = session;
  const { caller, id, command, sessionId, traceparent } = request;
  const known = { id, sessionId, command, traceparent, fingerprint: fingerprint(command) };
  const earlier = head.life === "absent" ? undefined : records.commands.get(id);
  const { role: column, customer } = commandRow(command.type);
  const { user } = caller;
  if (!user && caller.waitToken !== undefined)
    return { ...known, user: userOfToken(session, command, caller.waitToken), role: "owner" };
  if (user && earlier && isRepeat(session, earlier, { ...known, user })) {
    // The first answer is returned even if that command, such as a revert, changed what its actor may do.
    const role = head.life === "deleted" ? "owner" : accessOf(session, caller)?.role;
    if (role && (role !== "customer" || customer)) return { ...known, user, role, repeat: earlier };
  }
  const needed = columnOf(column, command, head);
  const role =
    needed === "anyone" && user
      ? creatorRole(settings, user)
      : authorize(
          session,
          caller,
          needed === "anyone" ? "owner" : needed,
          customer ? ["customer"] : [],
        ).role;
  const actor = user ?? refuse("forbidden", "A share only lets you read.");
  if (settings.authorize && !settings.authorize(actor, { ...command, sessionId }, role)) {
    refuse("forbidden", "You may not do that.");
  }
  if (earlier) refuse("conflict", ID_TAKEN);
  if (head.parent) requireOpenToChild(session, command, actor);
  return { ...known, user: actor, role };
}

/** A wait's token can report on that wait, as the user whose call it was, and do nothing else (W2). */
function userOfToken(session: SessionData, command: Command, token: string): User {
  const mayReport = command.type === "report-wait" && session.head.life === "live";
  const wait = mayReport ? session.records.waits.get(command.waitId) : undefined;
  if (wait?.task?.token !== fingerprint(token))
    refuse("unauthenticated", "That is not this wait's token.");
  return userOfWait(session, wait);
}

/** A child works for its parent, so people can only correct it, stop it, and end its waits (G6). */
function requireOpenToChild(session: SessionData, command: Command, user: User): void {
  if (["stop", "read", "report-wait", "cancel-wait"].includes(command.type)) return;
  const isSteer =
    command.type === "send" &&
    command.whenBusy === "steer" &&
    command.reply !== false &&
    !command.to;
  if (!isSteer) refuse("forbidden", "A sub-agent's session takes only reads, steers and stops.");
  if (!session.head.turn) refuse("failed_precondition", "That agent has finished.");
  if (!steerableTurnId(session, user))
    refuse("forbidden", "Only the user whom an agent works for can steer it.");
}

function isRepeat(
  session: SessionData,
  earlier: CommandRecord,
  given: Omit<CheckedCommand, "role">,
): boolean {
  if (earlier.userId !== keptUserId(session, given)) return false;
  // A retry of an erased input gets its first answer, and does not restore the text (D1).
  const wasEdit = isObject(earlier.result) && "receiptId" in earlier.result;
  const carriesInput = given.command.type === (wasEdit ? "edit" : "send");
  return earlier.fingerprint === null ? carriesInput : earlier.fingerprint === given.fingerprint;
}

/**
 * A deleted session stores a hash in place of the user's id. That is enough to recognise a repeat of the
 * delete (D2).
 */
function keptUserId({ head }: SessionData, { id, user }: Pick<Actor, "id" | "user">): string {
  return head.life === "deleted" ? fingerprint([id, user.id]) : user.id;
}

/** Runs a command's rule, and keeps its answer. A refusal is thrown. */
export function applyCommand(change: Change, checked: CheckedCommand): unknown {
  const { command, id, fingerprint } = checked;
  const { rule, keepsAnswer } = commandRow(command.type);
  change.traceparent = checked.traceparent;
  const answer = rule(change, command, checked);
  if (keepsAnswer) {
    const result = keepsAnswer === true ? answer : keepsAnswer.pack(answer, change);
    const record = { userId: keptUserId(change, checked), fingerprint, result };
    // An urgent stop may have taken the id since the check.
    if (!change.records.commands.add(id, record)) refuse("conflict", ID_TAKEN);
  }
  return answerFor(checked, answer);
}

export function answerRepeat(
  session: SessionData,
  checked: CheckedCommand,
  { result }: CommandRecord,
): unknown {
  const { command } = checked;
  const { keepsAnswer } = commandRow(command.type);
  if (typeof keepsAnswer !== "object") return answerFor(checked, result);
  return answerFor(checked, keepsAnswer.unpack(result as never, session, command as never));
}

function answerFor({ command, role }: CheckedCommand, answer: unknown): unknown {
  const { customer } = commandRow(command.type);
  return role === "customer" && typeof customer === "function" ? customer(answer) : answer;
}

export function answerQuery(session: SessionData, caller: Caller, query: Query): unknown {
  const { role, read, outside, exposedAs = "" } = queryRow(query.type);
  const mayAsk = outside !== null || session.settings.expose.has(exposedAs);
  const { kind } = authorize(session, caller, role, mayAsk ? ["customer", "share"] : []);
  const outsider = outsiderOf(session, kind);
  const answer = read(session, query, caller);
  return outsider && outside ? outside(answer, outsider) : answer;
}

/** A command's answer, and whether it is that of an earlier try (L3). */
export interface Applied<Answer = unknown> {
  answer: Answer;
  isRepeat: boolean;
}
