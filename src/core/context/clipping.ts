import { patched } from "../fold/fold-part.ts";
import { isSettled, isToolPart } from "../fold/tool-parts.ts";
import type { Part } from "../protocol/types.ts";
import { clip } from "./notes.ts";
import { resultOf, withNote } from "./results.ts";
import { outputTokens, partTokens, sum, textTokens, valueTokens } from "./tokens.ts";

const MIN_PART_TOKENS = 32;
const MIN_PART_CHARS = 160;

const EARLIER_STEPS = "(My earlier steps in this reply are left out.)";

const OLD_RESULT = "This call did not run. That is a stored result, which may be out of date.";

/**
 * The most tokens that each item may keep so that all fit in `tokens`. Smaller items stay whole. The share
 * shrinks by a fifth at a time, so adding an item seldom changes how the others are clipped.
 */
function shareOf(sizes: number[], tokens: number): number {
  let share = tokens;
  while (share > MIN_PART_TOKENS && sum(sizes, (size) => Math.min(size, share)) > tokens) {
    share = Math.floor(share * 0.8);
  }
  return share;
}

/** A message's parts, cut down to about `tokens` (M4). */
export function clipParts(parts: Part[], tokens: number): Part[] {
  const sizes = parts.map(partTokens);
  if (sum(sizes, (size) => size) <= tokens) return parts;
  const share = shareOf(sizes, tokens);
  const first = firstStepWithin(
    parts,
    sizes.map((size) => Math.min(size, share)),
    tokens,
  );
  const kept = parts.flatMap((part, index) => {
    if (index < first) return [];
    return (sizes[index] ?? 0) > share ? clipPart(part, share) : part;
  });
  return first > 0 ? [{ type: "text", text: EARLIER_STEPS }, ...kept] : kept;
}

/**
 * The index of the first part to keep. Every part has a minimum size, so a very long reply must lose its
 * oldest steps.
 */
function firstStepWithin(parts: Part[], sizes: number[], tokens: number): number {
  let [left, first] = [sum(sizes, Number), 0];
  if (left <= tokens) return 0;
  for (const [index, { type }] of parts.entries()) {
    if (type === "step-start") first = index;
    if (type === "step-start" && left <= tokens) break;
    left -= sizes[index] ?? 0;
  }
  return first;
}

function clipPart(part: Part, tokens: number): Part[] {
  // A provider's signature covers the exact reasoning, so it is dropped rather than clipped.
  if (part.type === "reasoning") return [];
  if (part.type === "text") return [{ ...part, text: clipText(part.text, tokens) }];
  if (part.type === "steering-message")
    return [patched(part, { parts: clipParts(part.parts, tokens) })];
  if ("data" in part) return [{ ...part, data: clipJson(part.data, tokens) }];
  // A call that has yet to run keeps its arguments.
  if (!isToolPart(part) || !isSettled(part) || part.providerExecuted) return [part];
  const input = clipJson(part.input, tokens / 2);
  const room = Math.max(tokens / 2, tokens - valueTokens(input));
  const isAvailable = part.state === "output-available";
  const modelOutput = clipOutput(resultOf(part), room);
  // The clip may have cut the note which says that the result is an old one (E11).
  const stet = isAvailable && {
    modelOutput: part.replayed ? withNote({ modelOutput }, OLD_RESULT) : modelOutput,
  };
  return [
    patched(part, {
      input: input === part.input ? input : { clipped: input },
      output: clipJson(part.output, room),
      errorText: clipJson(part.errorText, room),
      ...(stet && { resultProviderMetadata: { ...part.resultProviderMetadata, stet } }),
    }),
  ];
}

/** A tool's result as a model gets it, cut down to about `tokens`. Its files stay. */
function clipOutput<Output extends { type: string }>(output: Output, tokens: number): Output {
  if (outputTokens(output) <= tokens || !("value" in output)) return output;
  if (output.type !== "content") {
    const type = output.type.startsWith("error") ? "error-text" : "text";
    return { ...output, type, value: clipJson(output.value, tokens) };
  }
  const items = output.value as { text?: string }[];
  const share = shareOf(
    items.map(({ text = "" }) => textTokens(text)),
    tokens,
  );
  const value = items.map((item) =>
    item.text ? { ...item, text: clipText(item.text, share) } : item,
  );
  return { ...output, value };
}

export function clipText(text: string, tokens: number): string {
  const chars = Math.floor((text.length * tokens) / Math.max(1, textTokens(text)));
  // A string slice keeps the whole text in memory, and a copy does not.
  return chars < text.length ? structuredClone(clip(text, Math.max(chars, MIN_PART_CHARS))) : text;
}

/** The value itself if it is small enough, and otherwise a string with its start and end. */
function clipJson(value: unknown, tokens: number): unknown {
  const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  return textTokens(text) > tokens ? clipText(text, tokens) : value;
}
