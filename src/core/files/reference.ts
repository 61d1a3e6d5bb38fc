/** The `url` of a part whose bytes the session stores is this, and then the file's id (F1). */
export const FILE_URL_PREFIX = "stet-file:";

/** A file's id is its SHA-256 in hex and its length in bytes, so its size can be read from a part. */
export const FILE_ID = /^[0-9a-f]{64}-(\d{1,10})$/;

/** The id of the stored file that a `url` names, or null for a link or a `data:` URL. */
export function fileIdOf(url: string): string | null {
  if (!url.startsWith(FILE_URL_PREFIX)) return null;
  const [id = ""] = url.slice(FILE_URL_PREFIX.length).split("#", 1);
  return FILE_ID.test(id) ? id : null;
}

/** Matches a file's URL in JSON, except in a `text` field, which is never a reference. */
const REFERENCE_IN_JSON = /(?<!\\|"text":)"stet-file:([0-9a-f]{64}-\d{1,10})[#"]/g;

/** The stored files that some JSON text refers to, by any string in it that is a file's URL. */
export function fileIdsInJson(json: string): string[] {
  if (!json.includes(FILE_URL_PREFIX)) return [];
  return [...new Set(Array.from(json.matchAll(REFERENCE_IN_JSON), ([, id = ""]) => id))];
}

export function fileIdsIn(value: unknown): string[] {
  return fileIdsInJson(JSON.stringify(value) ?? "");
}

export function bytesOfFile(fileId: string): number {
  return Number(FILE_ID.exec(fileId)?.[1] ?? 0);
}

/** About how many bytes a `url` stands for. Those of a link are not known, and count as none. */
export function bytesOfUrl(url: string): number {
  const id = fileIdOf(url);
  if (id !== null) return bytesOfFile(id);
  return url.startsWith("data:") ? Math.floor(url.length * 0.75) : 0;
}
