import type { Message } from "../../core/protocol/types.ts";
import type { Ignored } from "./upload.ts";

/** A message, reduced to what two histories are compared by. */
export interface Line {
  id: string;
  text: string;
  /** A reply, of which a page that disconnected has only the start. */
  mayBeCut?: boolean;
}

const REASONS = {
  missing:
    "The session remembers these messages, and the upload lacks them. They stay in the prompt.",
  unknown: "The session does not remember these messages. They are not in the prompt.",
  changed: "The upload changes the text of these messages. The prompt has the stored text.",
};

/**
 * The ways in which a page's history is not the session's. With `hasOlder`, `ours` is only the newest
 * stretch, so whatever the page has before it is not judged (L4).
 */
export function differences(ours: Line[], page: Line[], hasOlder: boolean): Ignored[] {
  const stored = new Map(ours.map((line) => [line.id, line]));
  const shown = new Set(page.map(({ id }) => id));
  const first = page.findIndex(({ id }) => stored.has(id));
  const judged = hasOlder ? page.slice(first < 0 ? page.length : first) : page;
  const found = {
    missing: ours.filter(({ id }) => !shown.has(id)),
    unknown: judged.filter(({ id }) => !stored.has(id)),
    changed: judged.filter(({ id, text }) => {
      const line = stored.get(id);
      return line && (line.mayBeCut ? !line.text.startsWith(text) : line.text !== text);
    }),
  };
  return (["missing", "unknown", "changed"] as const)
    .filter((kind) => found[kind].length > 0)
    .map((kind) => ({
      field: `messages.${kind}`,
      reason: REASONS[kind],
      ids: found[kind].map(({ id }) => id),
    }));
}

/** A page that edited a message goes on calling it by its first id. */
export function idInPage({ id, editOf }: Message, pageIds: Set<string>): string {
  return editOf !== undefined && !pageIds.has(id) && pageIds.has(editOf) ? editOf : id;
}
