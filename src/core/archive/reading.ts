import type * as z from "zod";
import { refuse } from "../protocol/errors.ts";
import type { Limits } from "../protocol/limits.ts";
import { describeIssues } from "../protocol/parse.ts";
import type { User } from "../protocol/types.ts";

/** What the readers of an import need to know. */
export interface ImportContext {
  owner: User;
  limits: Limits;
  now: number;
  newId(): string;
}

/** Like `parse`, for the value at `path` in the file. */
export function parseAt<T>(path: string, schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  for (const issue of error.issues) issue.path.unshift(path);
  return refuse("invalid", describeIssues(error));
}

/** Stops at the first bad item, where zod would gather an issue for each of a million. */
export function parseList<T>(path: string, schema: z.ZodType<T>, list: unknown): T[] {
  if (!Array.isArray(list)) refuse("invalid", `${path}: expected an array.`);
  return list.map((item, index) => parseAt(`${path}.${index}`, schema, item));
}
