import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Message, Part } from "../protocol/types.ts";
import { isCustomerSession } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { Head } from "../session/head.ts";
import type { Link } from "../session/records.ts";

const TITLE_CHARS = 80;

export function titleOf(parts: Part[]): string {
  const text = parts.map((part) => (part.type === "text" ? part.text.trim() : "")).find(Boolean);
  const line = (text ?? "").slice(0, TITLE_CHARS * 4).replace(/\s+/g, " ");
  return [...line].slice(0, TITLE_CHARS).join("").trim().toWellFormed();
}

/** An outside reader of a customer's session never sees the name that staff gave it (O1). */
export function shownTitle(head: Head, isOutsider: boolean): string | null {
  return isOutsider && isCustomerSession(head) ? head.title : (head.name ?? head.title);
}

export function setTitle(change: Change, titles: Partial<Pick<Head, "title" | "name">>): void {
  Object.assign(change.head, titles);
  const [title, outsideTitle] = [shownTitle(change.head, false), shownTitle(change.head, true)];
  change.emit({ type: "title", title, ...(outsideTitle !== title && { outsideTitle }) });
}

/**
 * After memory has gone to another version. A title that quotes the input which was left now quotes the one
 * in its place (O1).
 */
export function followSwitch(change: Change, forgotten: Link[], restored: Link[]): void {
  const [left, taken] = [forgotten, restored].map((links) => {
    const position = links.find(({ role }) => role === "user")?.position;
    const message = position ? change.records.entries.get(position).message : undefined;
    return (message && !message.to && titleOf(message.parts)) || null;
  });
  if (left && left === change.head.title) setTitle(change, { title: taken ?? null });
}

/** The titles of a fork or an import. `given` is its name, unless it only repeats one of its first inputs. */
export function titlesOfCopy(
  session: SessionData,
  given: string | null,
): Pick<Head, "title" | "name"> {
  let title: string | null = null;
  for (const { parts, remembered } of firstInputs(session)) {
    if (titleOf(parts) === given) return { title: given, name: null };
    if (remembered) title ??= titleOf(parts) || null;
    if (title !== null && given === null) break;
  }
  return { title, name: given };
}

function* firstInputs({ records: { entries } }: SessionData): Generator<Message> {
  let link = entries.after(0);
  for (let left = FIXED_LIMITS.pageMessages; link && left > 0; left--) {
    const message = link.role === "user" ? entries.get(link.position).message : undefined;
    if (message && !message.to) yield message;
    link = entries.after(link.position);
  }
}

/** Whether the title quotes a first input that an edit replaced, which a share must not show (O1). */
export function hasReplacedTitle(session: SessionData, title: string | null): boolean {
  const [first] = firstInputs(session);
  return first?.forgottenBy === "edit" && titleOf(first.parts) === title;
}
