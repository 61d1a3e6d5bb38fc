import type { Message } from "../protocol/types.ts";
import { accessOf, type Caller } from "../session/access.ts";
import type { SessionData } from "../session/change.ts";
import { inboxItems } from "../session/inbox.ts";
import { isShown, outsideInput, outsideMessage, outsiderOf } from "../view/outside.ts";
import { fileIdsIn } from "./reference.ts";

/** The holder that keeps a user's upload until they send it. */
export function uploaderOf(userId: string): string {
  return `user:${userId}`;
}

/** An outside reader gets only what their view shows, and what they uploaded themselves (F3, O1). */
export function mayReadFile(session: SessionData, caller: Caller, fileId: string): boolean {
  const { head, draft, records } = session;
  const access = accessOf(session, caller);
  if (!access || records.files.typeOf(fileId) === undefined) return false;
  const outsider = outsiderOf(session, access.kind);
  if (!outsider) return true;
  const shows = (message?: Message | null): boolean =>
    !!message &&
    isShown(message, outsider) &&
    fileIdsIn(outsideMessage(message, outsider)).includes(fileId);
  const holds = (holder: string): boolean => {
    const [kind, key] = [holder.split(":", 1)[0], holder.slice(holder.indexOf(":") + 1)];
    if (kind === "entries") return shows(records.entries.get(Number(key)).message);
    if (kind === "effects") return outsider.expose.has("effects");
    if (kind !== "inputs") return !!caller.user && holder === uploaderOf(caller.user.id);
    const input =
      inboxItems(head, "input").some(({ inputId }) => inputId === key) &&
      records.inputs.get(key)?.input;
    return !!input && !input.to && fileIdsIn(outsideInput(input, outsider)).includes(fileId);
  };
  return shows(draft) || records.files.holdersOf(fileId).some(holds);
}
