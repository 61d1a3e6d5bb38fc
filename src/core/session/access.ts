import { missing, refuse } from "../protocol/errors.ts";
import type { Role, ToolCall, User } from "../protocol/types.ts";
import type { SessionData } from "./change.ts";
import type { Head, ReaderKind, Settings } from "./head.ts";

/** Who is asking: a verified user, or whoever holds the token of a share or of a wait. */
export type Caller = { user: User } | { user?: never; shareToken?: string; waitToken?: string };

/** The user behind a command, and the ids that the command came with. */
export interface Actor {
  user: User;
  role: Role;
  /** The command's own id. */
  id: string;
  sessionId: string;
}

export interface Access {
  role: Role;
  kind: ReaderKind;
  /** When it lapses. */
  expiresAt: number | null;
}

/** The roles that have the full view, from the least. A customer is not among them. */
export type FullRole = "viewer" | "writer" | "owner";

const RANK: Record<Role, number> = { customer: 0, viewer: 0, writer: 1, operator: 2, owner: 2 };

/** The caller's access, or null for a stranger. The user's claims are checked on every call (O2). */
export function accessOf(session: SessionData, caller: Caller): Access | null {
  const access = memberAccessOf(session, caller);
  // A child has its root's members. Only those with the full view know that it exists (G6).
  return session.head.parent && access?.kind !== "full" ? null : access;
}

function memberAccessOf(session: SessionData, caller: Caller): Access | null {
  const { head, now } = session;
  if (!caller.user) {
    const share = head.shares.find(({ token }) => token === caller.shareToken);
    const isLive = share && share.expiresAt > now;
    return isLive ? { role: "viewer", kind: "share", expiresAt: share.expiresAt } : null;
  }
  const { exp } = caller.user;
  const role = roleOf(session, caller.user);
  const expiresAt = typeof exp === "number" ? exp * 1000 : null;
  if (role === null) return null;
  const isGuest =
    session.settings.placeOf && isCustomerSession(head) && (role === "writer" || role === "viewer");
  // A guest who may write has no more rights than the customer.
  if (isGuest) return { role: role === "writer" ? "customer" : role, kind: "guest", expiresAt };
  return { role, kind: role === "customer" ? "customer" : "full", expiresAt };
}

function roleOf({ head, settings }: SessionData, user: User): Role | null {
  const member = head.members.find(({ userId }) => userId === user.id);
  if (!head.team || !settings.placeOf) return member?.role ?? null;
  const { team, operator } = settings.placeOf(user);
  const isOperator = operator && team !== null && team === head.team.id;
  if (user.id === creatorOf(head)) return isOperator ? "owner" : "customer";
  return isOperator ? "operator" : (member?.role ?? null);
}

/** With teams on, whoever is not an operator is a customer of what they create (O2). */
export function creatorRole({ placeOf }: Settings, user: User): "owner" | "customer" {
  const place = placeOf?.(user);
  return !place || (place.operator && place.team !== null) ? "owner" : "customer";
}

export function creatorOf({ members }: Head): string | undefined {
  return members[0]?.userId;
}

export function isCustomerSession({ members }: Head): boolean {
  return members[0]?.role === "customer";
}

export function mayWrite(session: SessionData, user: User): boolean {
  return (accessOf(session, { user })?.role ?? "viewer") !== "viewer";
}

/** Whether a role may do all that the owner may. */
export function actsAsOwner(role: Role): boolean {
  return RANK[role] >= RANK.owner;
}

/**
 * The one access check, for every transport. `needed` is the least role of a full reader, and
 * `outsiders` are the other kinds that may. A stranger cannot tell that the session exists.
 */
export function authorize(
  session: SessionData,
  caller: Caller,
  needed: FullRole,
  outsiders: readonly ReaderKind[] = [],
): Access {
  const access = accessOf(session, caller) ?? missing("session");
  const { role, kind } = access;
  const granted = kind === "guest" && role === "customer" ? "writer" : role;
  if ((kind === "full" || kind === "guest") && RANK[granted] < RANK[needed]) {
    refuse("forbidden", `That needs the ${needed} role; yours is ${granted}.`);
  }
  if (kind !== "full" && !outsiders.includes(kind === "guest" ? "customer" : kind)) {
    refuse(
      "forbidden",
      kind === "share"
        ? "A share only lets you read the conversation."
        : "A customer may not do that.",
    );
  }
  return access;
}

/** The access of someone who may read the conversation, which is everyone but a stranger. */
export function authorizeReader(session: SessionData, caller: Caller): Access {
  return authorize(session, caller, "viewer", ["customer", "share"]);
}

/** A `canApprove` that throws counts as false, so that it cannot make the session unreadable (E4, O2). */
export function mayDecide(session: SessionData, caller: Caller, call: ToolCall): boolean {
  const { canApprove, expose } = session.settings;
  const role = accessOf(session, caller)?.role ?? "viewer";
  if (!caller.user || role === "viewer") return false;
  if (role === "customer" && !(canApprove && expose.has(`tool-${call.toolName}`))) return false;
  try {
    return canApprove?.(caller.user, call) ?? true;
  } catch {
    return false;
  }
}
