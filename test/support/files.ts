import { createHash } from "node:crypto";

const PNG_START = Buffer.from(
  "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c4890000000a49444154",
  "hex",
);

export const KB = 1024;
export const MB = 1024 * KB;

/** Bytes that do not compress, and are the same for the same seed. */
export function noise(bytes: number, seed = "") {
  return createHash("shake128", { outputLength: bytes }).update(seed).digest();
}

export const photo = (bytes: number, seed = "") =>
  Buffer.concat([PNG_START, noise(Math.round(bytes) - PNG_START.length, seed)]);

export const pdf = (bytes: number) => Buffer.concat([Buffer.from("%PDF-1.7\n"), noise(bytes - 9)]);

export const idOf = (bytes: Buffer) =>
  `${createHash("sha256").update(bytes).digest("hex")}-${bytes.length}`;

export const urlOf = (bytes: Buffer) => `stet-file:${idOf(bytes)}`;

export const dataUrl = (bytes: Buffer, mediaType = "image/png") =>
  `data:${mediaType};base64,${bytes.toString("base64")}`;

export const inline = (bytes: Buffer, mediaType = "image/png") => ({
  type: "file",
  mediaType,
  url: dataUrl(bytes, mediaType),
});

/** A query for the pages of a database that are in use. */
export const STORED_BYTES = `SELECT (page_count - freelist_count) * page_size AS bytes
  FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
