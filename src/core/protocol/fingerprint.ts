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
