import type * as z from "zod";
import { parseAt } from "../../core/archive/reading.ts";

/** A file could hold a million different fields. Past this many kinds, the rest are counted. */
const MAX_KINDS = 1_000;
const NAME_CHARS = 100;

/** What a file holds and the session will not. Places that differ only in an index are one kind. */
export class LeftOut {
  readonly #kinds = new Map<string, { first: string; more: number }>();
  #unlisted = 0;

  add(path: string, why?: string): void {
    const reason = why ? `: ${why}` : "";
    const key = path.replace(/\.\d+(?=\.|$)/g, ".*") + reason;
    const kind = this.#kinds.get(key);
    if (kind) kind.more++;
    else if (this.#kinds.size === MAX_KINDS) this.#unlisted++;
    else this.#kinds.set(key, { first: (path + reason).toWellFormed(), more: 0 });
  }

  /** Parses, and adds each field that the schema does not keep. So no reader can forget one. */
  parse<T>(path: string, schema: z.ZodType<T>, given: unknown): T {
    const kept = parseAt(path, schema, given);
    this.compare(path, given, kept);
    return kept;
  }

  /** Adds each field of `given`, at any depth, that holds something and is absent from `kept`. */
  compare(path: string, given: unknown, kept: unknown): void {
    if (given === kept) return;
    if (kept === undefined) {
      if (!isEmpty(given)) this.add(path);
    } else if (isObject(given) && isObject(kept)) {
      for (const name of Object.keys(given)) {
        const place = `${path}${path && "."}${name.slice(0, NAME_CHARS)}`;
        this.compare(place, given[name], Object.hasOwn(kept, name) ? kept[name] : undefined);
      }
    }
  }

  list(): string[] {
    const lines = [...this.#kinds.values()].map(({ first, more }) =>
      more > 0 ? `${first} (and ${more} more like it)` : first,
    );
    return this.#unlisted > 0 ? [...lines, `${this.#unlisted} more, of other kinds`] : lines;
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

/** The ways in which serialisers write that a field is not set. */
function isEmpty(value: unknown): boolean {
  return isObject(value) ? Object.keys(value).length === 0 : !value && value !== 0;
}
