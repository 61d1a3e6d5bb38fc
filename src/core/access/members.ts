import { withdrawBackgroundWait } from "../calls/background.ts";
import { backgroundWaits } from "../calls/waits.ts";
import { removeFromDirectory, updateDirectory, updateTeamDirectory } from "../jobs/directory.ts";
import { refuse } from "../protocol/errors.ts";
import { SHARE_TOKEN_PREFIX } from "../protocol/events.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Empty, Member, Share } from "../protocol/types.ts";
import { removeSchedules } from "../schedules/schedules.ts";
import { type Actor, actsAsOwner, creatorOf, mayWrite } from "../session/access.ts";
import type { Change } from "../session/change.ts";
import { inboxItems } from "../session/inbox.ts";
import { turnRecord, userOfWait } from "../session/open-turn.ts";
import { endTurn } from "../turns/ending.ts";
import { queuedInput, withdrawInput } from "../turns/queue.ts";

export function setMember(change: Change, { userId, role }: Member): Member {
  const { members, lastMessageId } = change.head;
  const member = findMember(change, userId);
  const limit = change.settings.limits.members;
  const unreadSeq = lastMessageId === null ? 0 : change.seq;
  if (member) Object.assign(member, { role, sinceSeq: change.seq });
  else if (members.length > limit) refuse("too_large", `A session has at most ${limit} members.`);
  else members.push({ userId, role, unreadSeq, sinceSeq: change.seq });
  if (role === "viewer") dropWorkOf(change, userId);
  accessChanged(change);
  return { userId, role };
}

export function removeMember(change: Change, { userId }: { userId: string }, actor: Actor): Empty {
  if (actor.role === "customer" && actor.user.id === creatorOf(change.head)) {
    refuse("forbidden", "A customer may not do that.");
  }
  if (userId !== actor.user.id && !actsAsOwner(actor.role)) {
    refuse("forbidden", `Removing someone else needs the owner role; yours is ${actor.role}.`);
  }
  const member = findMember(change, userId) ?? refuse("not_found", "There is no such member.");
  change.head.members = change.head.members.filter((other) => other !== member);
  dropWorkOf(change, userId);
  removeFromDirectory(change, { userId });
  accessChanged(change);
  return {};
}

function findMember({ head }: Change, userId: string): Member | undefined {
  const member = head.members.find((candidate) => candidate.userId === userId);
  if (member && userId === creatorOf(head))
    refuse("invalid", `The ${member.role}'s role cannot be changed.`);
  return member;
}

/** Nothing may later run in the name of someone who can no longer write (A8). */
function dropWorkOf(change: Change, userId: string): void {
  const user = change.head.turn && turnRecord(change, change.head.turn.id).user;
  if (user?.id === userId && !mayWrite(change, user)) endTurn(change, "stopped");
  for (const { inputId } of inboxItems(change.head, "input")) {
    if (queuedInput(change, inputId).user.id === userId) withdrawInput(change, inputId);
  }
  removeSchedules(change, ({ user }) => user.id === userId);
  for (const wait of backgroundWaits(change)) {
    if (userOfWait(change, wait).id === userId) withdrawBackgroundWait(change, wait);
  }
}

export function share(change: Change, { ttlSeconds }: { ttlSeconds?: number }): Share {
  const { head, now } = change;
  const limit = change.settings.limits.shares;
  const live = head.shares.filter(({ expiresAt }) => expiresAt > now);
  if (live.length >= limit) refuse("too_large", `A session has at most ${limit} shares.`);
  const created = {
    id: change.newId(),
    token: SHARE_TOKEN_PREFIX + change.newId(),
    expiresAt: now + (ttlSeconds ?? FIXED_LIMITS.shareSeconds) * 1000,
  };
  head.shares = [...live, created];
  return created;
}

export function unshare(change: Change, { shareId }: { shareId: string }): Empty {
  const { head } = change;
  if (!head.shares.some(({ id }) => id === shareId)) refuse("not_found", "There is no such share.");
  head.shares = head.shares.filter(({ id }) => id !== shareId);
  accessChanged(change);
  return {};
}

/** The session stays unread if `seq` is before the newest unread message. */
export function markRead(change: Change, { seq }: { seq: number }, { user, role }: Actor): Empty {
  const { team } = change.head;
  if (team && team.unreadSeq > 0 && team.unreadSeq <= seq && actsAsOwner(role)) {
    team.unreadSeq = 0;
    updateTeamDirectory(change);
  }
  const member = change.head.members.find(({ userId }) => userId === user.id);
  if (!member || member.unreadSeq === 0 || member.unreadSeq > seq) return {};
  member.unreadSeq = 0;
  updateDirectory(change, member);
  return {};
}

function accessChanged(change: Change): void {
  change.head.accessSeq = change.seq;
  change.emit({ type: "access-changed" });
}
