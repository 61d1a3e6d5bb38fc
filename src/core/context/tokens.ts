import type { FileUIPart } from "ai";
import { estimateTokenCount } from "tokenx";
import { textFileOf } from "../files/documents.ts";
import { filesOf, kindOf } from "../files/file-parts.ts";
import { bytesOfUrl } from "../files/reference.ts";
import { isNested, isToolPart } from "../fold/tool-parts.ts";
import type { Part } from "../protocol/types.ts";
import type { Entry, Size } from "../session/entries.ts";
import { noteText } from "./notes.ts";
import { resultOf } from "./results.ts";

/** No estimate allows more, so a budget in tokens also bounds the characters held in memory. */
export const MAX_CHARS_PER_TOKEN = 6;

/** What a role and its markers cost. */
export const MESSAGE_TOKENS = 8;

/** How much a note quotes of a reply's data, or of the result of a call that the provider ran. */
export const ASIDE_CHARS = 4_000;

const SAMPLES = 4;
const SAMPLE_CHARS = 128;

/** Providers scale an image down to about this, whatever its bytes. */
const IMAGE_TOKENS = 1_600;
const MAX_DOCUMENT_TOKENS = 20_000;
const LOADED_TEXT_BYTES = 2 ** 20;

/** A long text is judged by samples, so the cost of an estimate does not grow with it (M4). */
export function textTokens(text: string): number {
  const gap = Math.floor(text.length / SAMPLES);
  const sample =
    gap <= SAMPLE_CHARS
      ? text
      : Array.from({ length: SAMPLES }, (_, n) => text.slice(n * gap, n * gap + SAMPLE_CHARS)).join(
          "",
        );
  const perChar = estimateTokenCount(sample) / Math.max(1, sample.length);
  return Math.ceil(text.length * Math.max(perChar, 1 / MAX_CHARS_PER_TOKEN));
}

export function valueTokens(value: unknown): number {
  return textTokens(typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
}

/**
 * Whether an entry holds a PDF or a sound. Every image counts `IMAGE_TOKENS`, so a remainder means another
 * kind of file.
 */
export function hasDocument({ files }: Size): boolean {
  return (files?.tokens ?? 0) % IMAGE_TOKENS !== 0;
}

/** What a provider would count for a file. A document's pages are guessed from its bytes. */
function fileTokens(mediaType: string, bytes: number): number {
  if (kindOf(mediaType) === "text") return Math.ceil(bytes / 3);
  if (/^image/i.test(mediaType)) return IMAGE_TOKENS;
  const bytesPerToken = /^audio/i.test(mediaType) ? 1_000 : 100;
  return Math.min(MAX_DOCUMENT_TOKENS, IMAGE_TOKENS + Math.ceil(bytes / bytesPerToken));
}

/** The text of a tool's result as a model gets it. Its files are counted apart. */
export function outputTokens(output: object): number {
  const { type, value, reason } = output as Record<string, unknown>;
  if (type !== "content") return valueTokens(value ?? reason);
  return sum(value as { text?: string }[], ({ text = "" }) => textTokens(text));
}

/** The text of a part as a model gets it. Its files are counted apart. */
export function partTokens(part: Part): number {
  const tokens = measuredParts.get(part) ?? measurePart(part);
  measuredParts.set(part, tokens);
  return tokens;
}

/** A cache, since every step measures the whole draft. It is safe because a part is never changed in place. */
const measuredParts = new WeakMap<Part, number>();

function measurePart(part: Part): number {
  if ("text" in part) return textTokens(part.text);
  if ("data" in part) return valueTokens(part.data);
  if (part.type === "steering-message") return sum(part.parts, partTokens);
  if (!isToolPart(part) || isNested(part)) return 0;
  if (part.providerExecuted)
    return Math.min(valueTokens([part.input, part.output]), ASIDE_CHARS / 2);
  return 2 * MESSAGE_TOKENS + valueTokens(part.input) + outputTokens(resultOf(part));
}

export function sizeOf({ message, note, during }: Entry): Size {
  const size = message ? sizeOfParts(message.parts) : { tokens: textTokens(noteText(note)) };
  return {
    ...size,
    tokens: size.tokens + MESSAGE_TOKENS,
    ...(during && { during }),
    ...(message?.steer && { steer: true }),
  };
}

/** What a file takes of a prompt's bytes. A long text is clipped, so most of it is never read. */
export function loadedBytes({ url, mediaType }: FileUIPart): number {
  return Math.min(bytesOfUrl(url), kindOf(mediaType) === "text" ? LOADED_TEXT_BYTES : Infinity);
}

export function sizeOfParts(parts: Part[]): Size {
  const all = filesOf(parts).map((file) => textFileOf(file) ?? file);
  const files = all.filter(({ mediaType }) => kindOf(mediaType) !== null);
  const tokensOf = (kind: string): number =>
    sum(files, (file) =>
      kindOf(file.mediaType) === kind ? fileTokens(file.mediaType, bytesOfUrl(file.url)) : 0,
    );
  const bytes = files.map(loadedBytes);
  return {
    tokens: sum(parts, partTokens),
    ...(files.length > 0 && {
      files: { bytes, tokens: tokensOf("file"), textTokens: tokensOf("text") },
    }),
    ...(files.length < all.length && { unsupported: true }),
    ...(parts.findLastIndex(({ type }) => type === "step-start") > 0 && { hasSteps: true }),
    ...(parts.some(({ type }) => type === "reasoning") && { reasons: true }),
  };
}

/** For the AI SDK's `ModelMessage`s, and for the messages that it makes of them for a provider. */
export function promptTokens(messages: readonly { content: unknown }[]): number {
  return sum(
    messages,
    ({ content }) =>
      MESSAGE_TOKENS +
      (Array.isArray(content) ? sum(content, contentTokens) : valueTokens(content)),
  );
}

function contentTokens(part: Record<string, unknown>): number {
  const { type, text, input, output, mediaType, data } = part;
  if (typeof text === "string") return textTokens(text);
  if (type === "tool-call") return MESSAGE_TOKENS + valueTokens(input);
  if (type === "tool-result") {
    const { type: form, value } = Object(output);
    return form === "content" ? sum(value, contentTokens) : outputTokens(Object(output));
  }
  if (typeof mediaType !== "string") return 0;
  const held = Object(data).data ?? data ?? part.url;
  if (typeof held !== "string") return fileTokens(mediaType, Object(held).byteLength ?? 0);
  return fileTokens(mediaType, held.includes(":") ? bytesOfUrl(held) : held.length * 0.75);
}

export function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}
