import * as z from "zod";
import { refuse } from "./errors.ts";

const encoder = new TextEncoder();

const scratch = new Uint8Array(64 * 1024);

/** In UTF-8. It makes no copy of a long text. */
export function byteLength(text: string): number {
  let bytes = 0;
  for (let at = 0; at < text.length; ) {
    const { read, written } = encoder.encodeInto(text.slice(at, at + scratch.length + 1), scratch);
    at += read;
    bytes += written;
  }
  return bytes;
}

/** A row holds 2 MB, and a UTF-16 unit takes at most three bytes of it. */
export const STRETCH_CHARS = 500_000;

/** A long text in stretches, each of which can be encoded alone: no surrogate pair is cut in two. */
export function* stretchesOf(text: string): Generator<string, void> {
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + STRETCH_CHARS;
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    yield text.slice(start, end);
  }
}

export function jsonBytes(value: unknown): number {
  return byteLength(JSON.stringify(value) ?? "");
}

export function requireSize(what: string, value: unknown, limitBytes: number): number {
  const bytes = jsonBytes(value);
  if (bytes > limitBytes) refuse("too_large", `${what} is over the limit of ${limitBytes} bytes.`);
  return bytes;
}

/** Call this before anything recursive sees the value. A cycle counts as too deep. */
export function requireDepth(value: unknown, limit: number): void {
  if (isDeeper(value, limit)) refuse("too_large", `JSON is nested more than ${limit} levels deep.`);
}

export function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => isDeeper(child, levels - 1));
}

export function copyJson<T>(value: T): T {
  return JSON.parse(JSON.stringify(value)) as T;
}

/** The value that a text holds, or undefined if the text is not JSON. */
export function jsonIn(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}

export function parseJson(text: string): unknown {
  const value = jsonIn(text);
  return value === undefined ? refuse("invalid", "That is not valid JSON.") : value;
}

/** The value as storage would give it back. A BigInt becomes digits and bytes base64; a cycle throws. */
export function toJsonValue(value: unknown): unknown {
  const text = JSON.stringify(value, (_, item: unknown) => {
    if (item instanceof Uint8Array) return z.util.uint8ArrayToBase64(item);
    return typeof item === "bigint" ? `${item}` : item;
  });
  return JSON.parse(text ?? "null");
}

/** A string, or a number that is written with 16 digits or more and no fraction. */
const STRING_OR_LONG_INTEGER = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;

/** How many integers in some valid JSON lose digits when it is parsed. */
export function countRoundedIntegers(json: string): number {
  if (!/(^|[:,[])\s*-?\d{16}/.test(json)) return 0;
  const isRounded = (token: string): boolean => token[0] !== '"' && `${Number(token)}` !== token;
  return (json.match(STRING_OR_LONG_INTEGER) ?? []).filter(isRounded).length;
}
