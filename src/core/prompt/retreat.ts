import type { Part } from "../protocol/types.ts";
import { type Entry, weigh } from "../session/entries.ts";
import { currentStep, patched } from "../view/fold-part.ts";
import { isToolPart, type ToolPart } from "../view/tool-parts.ts";
import { clip, clipValue, fileNote, noted } from "./notes.ts";
import { modelOutputOf } from "./results.ts";

/** What a retreat leaves of the unanswered messages, and the least that halving leaves of all. */
const KEPT_CHARS = 16_000;
const KEPT_CHARS_IF_TOO_LONG = 4_000;
const MIN_PART_CHARS = 200;

const LEFT_OUT = noted("A message is left out here, because the model's provider refused it.");

/**
 * Memory without what a provider may have refused (P4). Providers seldom say what they object to,
 * so each refusal in a row gives up more of what came before it:
 *
 * 1. Files and reasoning, and the bulk of anything huge that the model has not yet answered.
 * 2. The older half, now and at each later refusal. A short session stays whole. This comes at the
 *    first refusal if the provider said "too long", and there was nothing huge to blame.
 * 3. The messages that the model has not answered.
 * 5. Everything.
 *
 * The notes are part of memory, so later prompts retreat in the same way, and a revert undoes it.
 */
export function retreat(entries: Entry[]): Entry[] {
  let kept: Entry[] = [];
  let refusals = 0;
  for (const entry of entries) {
    if (entry.message?.role === "assistant") refusals = 0;
    const refused = entry.note?.kind === "interrupted" && entry.note.promptRefused;
    if (refused) kept = afterRefusal(kept, ++refusals, refused === "too-long");
    kept.push(entry);
  }
  return kept;
}

/** Drops the rest of a turn that lost its start. What a revert cost is told with the next input. */
export function fromTurnBoundary(entries: Entry[]): Entry[] {
  let start = entries.findIndex(({ message, during }) => message?.role === "user" && !during);
  if (start < 0) return [];
  while (entries[start - 1]?.note?.kind === "forgotten-effects") start--;
  return entries.slice(start);
}

function afterRefusal(entries: Entry[], refusals: number, tooLong: boolean): Entry[] {
  if (refusals >= 5) return entries.filter(isAboutEffects);
  const light = entries.map((entry) => withParts(entry, (parts) => parts.flatMap(lighten)));
  const unanswered = light.splice(firstUnanswered(light));
  const keptChars = tooLong ? KEPT_CHARS_IF_TOO_LONG : KEPT_CHARS;
  const allParts = unanswered.flatMap(({ message }) => message?.parts ?? []);
  const limit = fairShare(allParts, keptChars);
  const shortened = unanswered.map((entry) =>
    withParts(entry, (parts) =>
      refusals >= 3 && entry.message?.role === "user"
        ? [{ type: "text", text: LEFT_OUT }]
        : parts.map((part) => shorten(part, limit)),
    ),
  );
  const halves = refusals >= 2 || (tooLong && weightOf(unanswered) < weightOf(light) / 2);
  return [...(halves ? newerHalf(light, keptChars) : light), ...shortened];
}

/** A reply that ends in a tool call counts as unanswered: no prompt has held its results yet. */
function firstUnanswered(entries: Entry[]): number {
  const last = entries.findLastIndex(({ message }) => message?.role === "assistant");
  const reply = entries[last]?.message;
  if (!reply) return 0;
  const endsInCall = reply.parts.slice(currentStep(reply.parts)).some(isToolPart);
  return endsInCall || reply.status !== "complete" ? last : last + 1;
}

/** The size to clip parts to, so that all fit and the small ones stay whole. */
function fairShare(parts: Part[], chars: number): number {
  const sizes = parts.map((part) => JSON.stringify(part).length).sort((a, b) => a - b);
  let room = chars;
  for (const [index, size] of sizes.entries()) {
    const share = Math.floor(room / (sizes.length - index));
    if (size > share) return Math.max(share, MIN_PART_CHARS);
    room -= size;
  }
  return chars;
}

function newerHalf(entries: Entry[], leastChars: number): Entry[] {
  let room = Math.max(leastChars, weightOf(entries) / 2);
  const tooOld = entries.findLastIndex((entry) => {
    room -= weigh(entry);
    return room < 0;
  });
  if (tooOld < 0) return entries;
  const newer = fromTurnBoundary(entries.slice(tooOld + 1));
  return [...entries.slice(0, entries.length - newer.length).filter(isAboutEffects), ...newer];
}

function weightOf(entries: Entry[]): number {
  return entries.reduce((sum, entry) => sum + weigh(entry), 0);
}

/** These notes keep an agent from acting twice (E3), so no retreat drops them. */
function isAboutEffects({ note }: Entry): boolean {
  return note?.kind === "forgotten-effects";
}

function withParts(entry: Entry, change: (parts: Part[]) => Part[]): Entry {
  const { message } = entry;
  return message ? { ...entry, message: { ...message, parts: change(message.parts) } } : entry;
}

/** Removes what a provider must fetch, decode or verify. */
function lighten(part: Part): Part[] {
  if (part.type === "file") return [fileNote(part)];
  if (part.type === "text") return [patched(part, { providerMetadata: undefined })];
  if (part.type === "steering-message") {
    return [patched(part, { parts: part.parts.flatMap(lighten) })];
  }
  if (part.type.startsWith("reasoning") || part.type === "custom") return [];
  if (!isToolPart(part)) return [part];
  const output = modelOutputOf(part);
  if (output?.type !== "content") return [part];
  const value = output.value.map((item) =>
    item.type === "text"
      ? item
      : fileNote({ mediaType: "mediaType" in item ? `${item.mediaType}` : "unknown" }),
  );
  return [withModelOutput(part, { type: "content", value })];
}

function shorten(part: Part, limit: number): Part {
  if (part.type === "text") return { ...part, text: clip(part.text, limit) };
  if ("data" in part) return { ...part, data: clipValue(part.data, limit) };
  if (!isToolPart(part)) return part;
  const input = clipValue(part.input, limit);
  const short = patched(part, {
    input: input === part.input ? input : { clipped: input },
    output: clipValue(part.output, limit),
    errorText: clipValue(part.errorText, limit),
  });
  const converted = modelOutputOf(part);
  if (!converted || !("value" in converted)) return short;
  const value = clipValue(converted.value, limit);
  return value === converted.value ? short : withModelOutput(short, { type: "text", value });
}

function withModelOutput(part: ToolPart, modelOutput: object): ToolPart {
  return patched(part, { resultProviderMetadata: { stet: { modelOutput } } });
}
