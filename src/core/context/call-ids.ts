import { isNested, type ToolPart } from "../fold/tool-parts.ts";
import { recordOf } from "./results.ts";

/** The shortest of the providers' limits: OpenAI Chat's for ids, and everyone's for names. */
const ID_CHARS = 40;
const NAME_CHARS = 64;

/**
 * The Workers AI provider package appends this to the model's call id. Some of its models need their own id
 * back.
 */
const WORKERS_AI_SUFFIX = /::cf-wai-tool-call::.*/s;

/**
 * Whether this call is left out of the prompt. That is so if it was made inside another call, or if it was
 * interrupted before its input was complete or before its provider returned.
 */
export function isHiddenCall(part: ToolPart): boolean {
  if (part.state === "input-streaming" || isNested(part)) return true;
  if (!recordOf(part).interrupted) return false;
  return part.input === undefined || part.providerExecuted === true;
}

/** Approved, and waiting for `streamText` to run it. */
export function isApproved(part: ToolPart): boolean {
  return part.state === "approval-responded" && part.approval.approved;
}

export function safeName(name: string): string {
  return safe(name, NAME_CHARS);
}

/**
 * Returns a function that gives each call, in order, an id that is unique and that every provider
 * accepts. An id depends only on the calls before it, so it is the same in every later prompt.
 */
export function callIds(
  reserved: string[],
  originals?: Map<string, string>,
): (id: string) => string {
  const taken = new Set(reserved);
  let renamed = 0;
  return (stored) => {
    const original = stored.replace(WORKERS_AI_SUFFIX, "");
    let id = safe(original, ID_CHARS);
    while (taken.has(id)) {
      const suffix = `_${++renamed}`;
      id = safe(original, ID_CHARS - suffix.length) + suffix;
    }
    if (id !== original && !taken.has(original)) originals?.set(id, original);
    taken.add(id).add(original);
    return id;
  };
}

function safe(text: string, limit: number): string {
  return text.slice(0, limit).replace(/[^\w-]/g, "_") || "_";
}
