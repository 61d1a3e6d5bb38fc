import { missing, refuse } from "../protocol/errors.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Empty, Feedback } from "../protocol/types.ts";
import type { Actor } from "../session/access.ts";
import type { Change } from "../session/change.ts";

export function giveFeedback(
  change: Change,
  {
    messageId,
    rating,
    comment,
  }: { messageId: string; rating: Feedback["rating"] | null; comment?: string },
  { user }: Actor,
): Empty {
  const { entries, feedback: store } = change.records;
  const position = entries.find(messageId);
  if (position === undefined && change.draft?.id === messageId)
    refuse("busy", "That reply is not finished.");
  const { role } = entries.link(position ?? missing("message"));
  if (role !== "assistant") refuse("invalid", "Only a reply takes feedback.");
  const by = user.id;
  const feedback = rating && { messageId, by, rating, ...(comment?.trim() && { comment }) };
  const all = store.of([messageId]);
  const earlier = all.find((given) => given.by === by) ?? null;
  if (fingerprint(earlier) === fingerprint(feedback)) return {};
  if (!earlier && all.length >= FIXED_LIMITS.ratings)
    refuse("too_large", `A reply takes feedback from at most ${FIXED_LIMITS.ratings} people.`);
  if (feedback) store.put(feedback);
  else store.delete(messageId, by);
  change.emit({ type: "feedback", messageId, by, feedback });
  return {};
}
