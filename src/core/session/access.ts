import { refuse } from "../protocol/errors.ts";
import type { Role, ToolCall, User } from "../protocol/types.ts";
import type { SessionData } from "./change.ts";
import type { Head } from "./head.ts";

/** Who is asking: a verified user, or whoever holds a share token. */
export type Caller = { user: User } | { user?: never; shareToken: string };

const RANK: Record<Role, number> = { viewer: 0, writer: 1, owner: 2 };

/** The caller's role and when it lapses, or null for a stranger. */
export function accessOf(
  head: Head,
  caller: Caller,
  now: number,
): { role: Role; expiresAt: number | null } | null {
  if (!caller.user) {
    const share = head.shares.find(({ token }) => token === caller.shareToken);
    return share && share.expiresAt > now ? { role: "viewer", expiresAt: share.expiresAt } : null;
  }
  const { id, exp } = caller.user;
  const member = head.members.find(({ userId }) => userId === id);
  return member
    ? { role: member.role, expiresAt: typeof exp === "number" ? exp * 1000 : null }
    : null;
}

/** The one access check, for every transport. A stranger cannot tell that the session exists. */
export function authorize({ head, now }: SessionData, caller: Caller, needed: Role): Role {
  const { role } = accessOf(head, caller, now) ?? refuse("not_found", "There is no such session.");
  if (RANK[role] < RANK[needed])
    refuse("forbidden", `That needs the ${needed} role; yours is ${role}.`);
  return role;
}

/** E4. A `canApprove` that throws says no, so that it cannot make the session unreadable. */
export function mayDecide(session: SessionData, caller: Caller, call: ToolCall): boolean {
  const role = accessOf(session.head, caller, session.now)?.role ?? "viewer";
  if (!caller.user || role === "viewer") return false;
  try {
    return session.settings.canApprove(caller.user, call);
  } catch {
    return false;
  }
}
