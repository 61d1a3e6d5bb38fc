import type * as z from "zod";
import { Fault, refuse } from "./errors.ts";
import { isObject } from "./is-object.ts";

/** Names the first few things that are wrong, each with the path to it. */
export function describeIssues(error: z.ZodError): string {
  return error.issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
    .join("; ")
    .slice(0, 500);
}

export function parse<T>(schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  return parsed.success ? parsed.data : refuse("invalid", describeIssues(parsed.error));
}

/** Throws a message that names the option at fault. It quotes no value, so it may be logged. */
export function checkOptions(owner: string, schema: z.ZodType, options: unknown): void {
  const { error } = schema.safeParse(options, {
    // The log would take zod's own `key: "name"` for a credential.
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `Unknown option "${issue.keys.join(`", "`)}"`
        : undefined,
  });
  if (error) throw new Fault(`${owner}: ${describeIssues(error)}`);
}

/** Checks `{ type, ...body }` against the row of a table that its `type` names. */
export function parseTagged<T>(
  rows: Record<string, { body: z.ZodType<object> }>,
  value: unknown,
): T {
  const { type, ...body } = requireObject(value);
  const row = typeof type === "string" && Object.hasOwn(rows, type) && rows[type];
  if (!row) refuse("invalid", `type: expected one of ${Object.keys(rows).join(", ")}`);
  return { type, ...parse(row.body, body) } as T;
}

export function requireObject(value: unknown): Record<string, unknown> {
  return isObject(value) ? value : refuse("invalid", "Expected a JSON object.");
}
