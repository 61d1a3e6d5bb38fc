import { applyEdits } from "../fold/patch.ts";
import type { StateEdit } from "../protocol/events.ts";
import { isObject } from "../protocol/is-object.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";

type Path = StateEdit["path"];
type Fields = Record<string, unknown>;

/** How far ahead two arrays are searched for the place where they agree again. */
const LOOKAHEAD = 100;
/** A shorter string is set whole. */
const SPLICED_CHARS = 100;

/**
 * The edits that turn one JSON value into another, or null if there are too many, or if they would not give
 * exactly `afterJson`, as when keys have changed their order (F5).
 *
 * This is not JSON Patch, which cannot edit a string, and whose libraries rewrite every item of an array that
 * has lost its first.
 */
export function editsBetween(
  before: unknown,
  after: unknown,
  afterJson: string,
): StateEdit[] | null {
  const edits: StateEdit[] = [];
  for (const edit of diff(before, after)) {
    if (edits.push(edit) > FIXED_LIMITS.stateEdits) return null;
  }
  return JSON.stringify(applyEdits(before, edits)) === afterJson ? edits : null;
}

export function* diff(before: unknown, after: unknown, path: Path = []): Generator<StateEdit> {
  if (before === after) return;
  if (Array.isArray(before) && Array.isArray(after)) yield* diffArrays(before, after, path);
  else if (isObject(before) && isObject(after)) yield* diffObjects(before, after, path);
  else if (isLongText(before) && isLongText(after)) yield diffTexts(before, after, path);
  else yield { op: "set", path, value: after };
}

function* diffObjects(before: Fields, after: Fields, path: Path): Generator<StateEdit> {
  for (const key of Object.keys(before)) {
    if (!Object.hasOwn(after, key)) yield { op: "remove", path: [...path, key] };
  }
  for (const key of Object.keys(after)) {
    yield* diff(Object.hasOwn(before, key) ? before[key] : undefined, after[key], [...path, key]);
  }
}

/** Each edit finds the array as the ones before it left it: `after` up to `to`, then `before` from `from`. */
function* diffArrays(before: unknown[], after: unknown[], path: Path): Generator<StateEdit> {
  const { head, tail } = sharedEnds(before, after);
  const [fromEnd, toEnd] = [before.length - tail, after.length - tail];
  let [from, to] = [head, head];
  const agree = (dropped: number, added: number): boolean =>
    from + dropped < fromEnd &&
    to + added < toEnd &&
    isEqual(before[from + dropped], after[to + added]);
  const splice = (dropped: number, added: number): StateEdit => {
    const start = to;
    [from, to] = [from + dropped, to + added];
    return { op: "splice", path, start, end: start + dropped, value: after.slice(start, to) };
  };

  while (from < fromEnd && to < toEnd) {
    let shift = agree(0, 0) || agree(1, 1) ? LOOKAHEAD : 1;
    while (shift < LOOKAHEAD && !agree(shift, 0) && !agree(0, shift)) shift++;
    if (shift < LOOKAHEAD) yield agree(shift, 0) ? splice(shift, 0) : splice(0, shift);
    else yield* diff(before[from++], after[to], [...path, to++]);
  }
  if (from < fromEnd || to < toEnd) yield splice(fromEnd - from, toEnd - to);
}

/** One splice, from the first difference to the last. It cuts no surrogate pair in two. */
function diffTexts(before: string, after: string, path: Path): StateEdit {
  const { head, tail } = sharedEnds(before, after);
  const splitsPair = (at: number): number => Number((after.codePointAt(at - 1) ?? 0) > 0xffff);
  const [start, kept] = [head - splitsPair(head), tail - splitsPair(after.length - tail)];
  const value = after.slice(start, after.length - kept);
  return { op: "splice", path, start, end: before.length - kept, value };
}

function sharedEnds(a: string | unknown[], b: string | unknown[]): { head: number; tail: number } {
  const length = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < length && isEqual(a[head], b[head])) head++;
  while (head + tail < length && isEqual(a.at(-1 - tail), b.at(-1 - tail))) tail++;
  return { head, tail };
}

function isEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => isEqual(item, b[index]));
  if (!isObject(a) || !isObject(b)) return false;
  const keys = Object.keys(a);
  return keys.every((key) => isEqual(a[key], b[key])) && keys.length === Object.keys(b).length;
}

function isLongText(value: unknown): value is string {
  return typeof value === "string" && value.length >= SPLICED_CHARS;
}
