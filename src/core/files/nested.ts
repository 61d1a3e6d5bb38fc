import { FILE_URL_PREFIX, fileIdOf } from "./reference.ts";

/**
 * Gives `prefix` and a file's base64, or undefined to leave its URL as it is. The source joins the
 * two, since joining them later would make a second copy of the file.
 */
export type Base64Source = (fileId: string, prefix: string) => string | undefined;

/**
 * The fragment of a file's URL that stands for bare base64. For a `data:` URL, the fragment is the media
 * type.
 */
export const BARE = "base64";

/** `owner` is the object that holds the string, if it is not the whole value. */
type StringChange = (text: string, key: string, owner: Record<string, unknown>) => string;

/** Changes the strings in a JSON value, other than `text`. What is unchanged is not copied. */
export function mapStrings<T>(value: T, change: StringChange, key = "", owner: object = {}): T {
  if (typeof value === "string") {
    return key === "text" ? value : (change(value, key, owner as Record<string, unknown>) as T);
  }
  if (typeof value !== "object" || value === null) return value;
  const fields = Object.entries(value);
  const changed = fields.map(([name, item]) => [name, mapStrings(item, change, name, value)]);
  if (changed.every(([, item], index) => item === fields[index]?.[1])) return value;
  return (
    Array.isArray(value) ? changed.map(([, item]) => item) : Object.fromEntries(changed)
  ) as T;
}

export function nestedUrl(fileId: string, form: string): string {
  return `${FILE_URL_PREFIX}${fileId}#${form}`;
}

function formOf(url: string, { mediaType }: Record<string, unknown>): string {
  if (url.includes("#")) return url.slice(url.indexOf("#") + 1);
  return typeof mediaType === "string" ? mediaType : "application/octet-stream";
}

/** The stored files that a value refers to, anywhere in it. */
export function nestedFiles(value: unknown): { url: string; mediaType: string }[] {
  const files: { url: string; mediaType: string }[] = [];
  mapStrings(value, (text, _, owner) => {
    const id = fileIdOf(text);
    if (id !== null) files.push({ url: FILE_URL_PREFIX + id, mediaType: formOf(text, owner) });
    return text;
  });
  return files;
}

/** Puts back, anywhere in a value, what each stored file's URL stands for. */
export function withNestedBytes<T>(value: T, base64Of: Base64Source): T {
  return mapStrings(value, (text, _, owner) => {
    const id = fileIdOf(text);
    if (id === null) return text;
    const form = formOf(text, owner);
    return base64Of(id, form === BARE ? "" : `data:${form.replaceAll(" ", "")};base64,`) ?? text;
  });
}
