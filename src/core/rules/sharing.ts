import type { Change } from "../change.ts";
import type { CommandBody } from "../commands.ts";
import { refuse } from "../errors.ts";
import { SHARE_TOKEN_PREFIX } from "../events.ts";
import { FIXED_LIMITS } from "../limits.ts";
import type { Member, Share, User } from "../types.ts";
import { withdrawInputsOf } from "./inputs.ts";
import { list, unlist } from "./outbox.ts";

export function setMember(change: Change, { userId, role }: CommandBody<"set-member">): Member {
  const { members, lastMessageId } = change.head;
  const member = findMember(change, userId);
  const limit = change.settings.limits.members;
  const unreadSeq = lastMessageId === null ? 0 : change.seq;
  if (member) Object.assign(member, { role, sinceSeq: change.seq });
  else if (members.length > limit) refuse("too_large", `A session has at most ${limit} members.`);
  else members.push({ userId, role, unreadSeq, sinceSeq: change.seq });
  if (role === "viewer") withdrawInputsOf(change, userId);
  accessChanged(change);
  return { userId, role };
}

export function removeMember(change: Change, { userId }: CommandBody<"remove-member">): void {
  const member = findMember(change, userId) ?? refuse("not_found", "There is no such member.");
  change.head.members = change.head.members.filter((other) => other !== member);
  withdrawInputsOf(change, userId);
  unlist(change, userId);
  accessChanged(change);
}

function findMember({ head }: Change, userId: string): Member | undefined {
  const member = head.members.find((candidate) => candidate.userId === userId);
  if (member?.role === "owner") refuse("invalid", "The owner's role cannot be changed.");
  return member;
}

export function share(change: Change, { ttlSeconds }: CommandBody<"share">): Share {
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

export function unshare(change: Change, { shareId }: CommandBody<"unshare">): void {
  const { head } = change;
  if (!head.shares.some(({ id }) => id === shareId)) refuse("not_found", "There is no such share.");
  head.shares = head.shares.filter(({ id }) => id !== shareId);
  accessChanged(change);
}

/** A mark from before the newest unread message leaves the session unread. */
export function markRead(change: Change, { seq }: CommandBody<"read">, user: User): void {
  const member = change.head.members.find(({ userId }) => userId === user.id);
  if (!member || member.unreadSeq === 0 || member.unreadSeq > seq) return;
  member.unreadSeq = 0;
  list(change, member);
}

function accessChanged(change: Change): void {
  change.head.accessSeq = change.seq;
  change.emit({ type: "access-changed" });
}
