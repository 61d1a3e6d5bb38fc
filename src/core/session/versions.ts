import { withVersionIds } from "../fold/reduce.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Message } from "../protocol/types.ts";
import type { Change } from "./change.ts";
import type { Link, Records } from "./records.ts";

// The edits of an input are versions of each other, and so are its regenerated replies (B1).
// Groups follow from messages and turns, so an export does not hold them.

const { messageVersions } = FIXED_LIMITS;

/** Tells readers if the message that was just stored is a new version of another. */
export function emitVersions(
  change: Change,
  { position, to }: Pick<Message, "position" | "to">,
): void {
  const { records } = change;
  const group = groupVersion(records, records.entries.link(position));
  const messageIds = group === undefined ? [] : idsIn(records, group);
  if (messageIds.length > 1) change.emit({ type: "versions", messageIds, ...(to && { to }) });
}

/** For a session that a fork or an import has filled. */
export function groupAllVersions(records: Records): void {
  const { entries } = records;
  for (const position of entries.possibleVersions()) groupVersion(records, entries.link(position));
}

/** Puts a message in the group of those that it replaces, if it replaces any, and returns the group. */
export function groupVersion(records: Records, link: Link): string | undefined {
  const found = link.role === "user" ? groupOfInput(records, link) : groupOfReply(records, link);
  if (!found) return undefined;
  if (found.original !== undefined) records.entries.setVersionGroup(found.original, found.group);
  records.entries.setVersionGroup(link.position, found.group);
  return found.group;
}

interface Grouping {
  group: string;
  /** The position of the message that this one replaces, which may not be in the group yet. */
  original?: number;
}

function groupOfInput({ entries }: Records, { position }: Link): Grouping | undefined {
  const editOf = entries.get(position).message?.editOf;
  const original = editOf === undefined ? undefined : entries.find(editOf);
  if (original === undefined || entries.link(original).role !== "user") return undefined;
  return { group: entries.versionGroupOf(original) ?? `input ${original}`, original };
}

/** A turn may have several messages. The first one stands for the turn. */
function groupOfReply({ entries, turns }: Records, link: Link): Grouping | undefined {
  const record = link.role === "assistant" && turns.get(link.turnId ?? "");
  const input = record ? entries.find(record.turn.inputId) : undefined;
  if (!record || input === undefined) return undefined;
  if (entries.link(input).turnId === link.turnId) return undefined;
  // A regeneration starts from the input, or from the last steer that it kept (R8).
  const steers = (record.steers ?? []).flatMap(({ inputId }) => entries.find(inputId) ?? []);
  const from = entries.link(
    steers.findLast((at) => entries.link(at).turnId !== link.turnId) ?? input,
  );
  // A turn that an answered wait started begins after its input, and replaces no reply to it.
  const start = Math.max(from.position, record.before.position);
  const original =
    start === from.position ? entries.firstReplyOf(from.turnId ?? "", start) : undefined;
  const group = (original && entries.versionGroupOf(original)) || `reply ${start}`;
  return entries.versions(group, 1)[0]?.turnId === link.turnId ? undefined : { group, original };
}

/** These messages, each with its `versions` if it has several. */
export function withVersions(records: Records, messages: Message[]): Message[] {
  const groups = records.entries.versionGroups(messages.map(({ id }) => id));
  const lists = new Map([...new Set(groups.values())].map((name) => [name, idsIn(records, name)]));
  return messages.map((message) => {
    const ids = lists.get(groups.get(message.id) ?? "") ?? [];
    return ids.length > 1 ? withVersionIds(message, ids) : message;
  });
}

function idsIn({ entries }: Records, group: string): string[] {
  return entries.versions(group, messageVersions).map(({ messageId }) => messageId);
}
