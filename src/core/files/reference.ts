/** F1. The `url` of a part whose bytes the session stores is this, and then the file's id. */
export const FILE_URL_PREFIX = "stet-file:";

/** A file's id is its SHA-256 in hex and its length in bytes, so a part alone says what it weighs. */
export const FILE_ID = /^[0-9a-f]{64}-(\d{1,10})$/;

/** The id of the stored file that a `url` names, or null for a link or a `data:` URL. */
export function fileIdOf(url: string): string | null {
  if (!url.startsWith(FILE_URL_PREFIX)) return null;
  const [id = ""] = url.slice(FILE_URL_PREFIX.length).split("#", 1);
  return FILE_ID.test(id) ? id : null;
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
