import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";

/** A SHA-256, in hex, that does not depend on the order of keys. Rules need it, so it cannot await. */
export function fingerprint(value: unknown): string {
  const text = JSON.stringify(value, (_, item: unknown) =>
    typeof item === "object" && item !== null && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item,
  );
  return bytesToHex(sha256(utf8ToBytes(text)));
}

/** Equal for two calls to the same tool with the same input. */
export function callSignature(tool: string, input: unknown): string {
  return fingerprint([tool, input ?? null]).slice(0, 32);
}

/**
 * Identifies a call. Two calls match when they have the same tool name and the same input, either raw or
 * parsed. Both are needed: a schema's default can make two raw inputs parse alike, and a random id can make
 * one parse differently each time.
 */
export interface Signatures {
  parsed: string;
  /** Absent if the schema left the model's input as it was. */
  raw?: string;
}

export function signaturesOf(tool: string, input: unknown, rawInput: unknown): Signatures {
  const parsed = callSignature(tool, input);
  return rawInput === undefined ? { parsed } : { parsed, raw: callSignature(tool, rawInput) };
}

export function isSameCall(a: Signatures, b: Signatures): boolean {
  return a.parsed === b.parsed || (a.raw !== undefined && a.raw === b.raw);
}
