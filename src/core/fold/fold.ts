import { isObject } from "../protocol/is-object.ts";
import type { Chunk, Message, Part } from "../protocol/types.ts";
import { foldCall } from "./fold-call.ts";
import { currentStep, type Find, finder, patched } from "./fold-part.ts";
import { isSettled, isToolPart } from "./tool-parts.ts";

type TextChunk = Extract<Chunk, { type: `${"text" | "reasoning"}-${"start" | "delta" | "end"}` }>;
type TextPart = Extract<Part, { type: "text" | "reasoning" }> & { id?: string };
/** The AI SDK has these from 7.1.17 on. */
export interface AsyncTools {
  runningToolResults?: { toolCallId: string }[];
  lateToolCallIds?: string[];
}
type DataChunk = Extract<Chunk, { type: `data-${string}` }>;

/**
 * The message after some chunks, which must be JSON values. The message is the only state, so any
 * split of a stream into batches gives the same result, and a reader can join in mid-part. A chunk
 * that makes no sense is ignored. Parts that no chunk touches keep their identity.
 */
export function foldChunks(message: Message, chunks: Chunk[]): Message {
  const parts = [...message.parts];
  let find = finder(parts);
  let { metadata } = message;
  for (const chunk of chunks) {
    if ("messageMetadata" in chunk) {
      metadata = deepMerge(metadata, chunk.messageMetadata ?? undefined);
    } else if (chunk.type === "reset-step") {
      resetStep(parts);
      find = finder(parts);
    } else {
      foldChunk(parts, find, chunk);
    }
  }
  return patched(message, { parts, metadata });
}

/** Whether a reader would see something new because of this chunk (L5). */
export function isVisible(chunk: Chunk): boolean {
  if ("delta" in chunk) return chunk.delta !== "";
  return SHOWN.test(chunk.type) && !("transient" in chunk && chunk.transient);
}

/** Whether a reply has anything to show (T3). */
export function hasOutput(parts: Part[]): boolean {
  return parts.some((part) => ("text" in part ? part.text !== "" : SHOWN.test(part.type)));
}

/** The types, of chunks and of parts, that show something without holding text. */
const SHOWN = /^(tool-|dynamic-tool|data-|source-|file|reasoning-file|steering-)/;

function foldChunk(parts: Part[], find: Find, chunk: Chunk): void {
  switch (chunk.type) {
    case "text-start":
    case "text-delta":
    case "text-end":
    case "reasoning-start":
    case "reasoning-delta":
    case "reasoning-end":
      foldText(parts, find, chunk);
      break;
    case "file":
    case "reasoning-file":
    case "source-url":
    case "source-document":
    case "custom":
    case "steering-message":
      parts.push(patched(chunk, {}));
      break;
    case "start-step":
      parts.push({ type: "step-start" });
      break;
    case "finish-step":
      foldAsyncTools(parts, find, chunk);
      break;
    default:
      if ("toolCallId" in chunk || "approvalId" in chunk) foldCall(parts, find, chunk);
      else if (chunk.type.startsWith("data-")) foldData(parts, find, chunk as DataChunk);
  }
}

/** As the AI SDK does, this notes on a step which of its calls ran on, and which results came late. */
function foldAsyncTools(parts: Part[], find: Find, chunk: object): void {
  const { runningToolResults = [], lateToolCallIds } = chunk as AsyncTools;
  const addTo = (before: number, name: keyof AsyncTools, items: unknown[]): void => {
    const at = parts.findLastIndex(({ type }, index) => index < before && type === "step-start");
    const step = parts[at] as (Part & AsyncTools) | undefined;
    if (step) parts[at] = patched(step, { [name]: [...(step[name] ?? []), ...items] });
  };
  for (const result of runningToolResults)
    addTo(find("tool", result.toolCallId), "runningToolResults", [result]);
  if (lateToolCallIds) addTo(parts.length, "lateToolCallIds", lateToolCallIds);
}

/** An open part holds its stream's id, which is how later deltas find it. */
function foldText(parts: Part[], find: Find, chunk: TextChunk): void {
  const { id, providerMetadata } = chunk;
  const [type, phase] = chunk.type.split("-") as [TextPart["type"], string];
  let at = find(type, id);
  const last = parts[at] as TextPart | undefined;
  const open = last?.state === "streaming" && last;
  const ended = { state: "done", id: type === "text" ? undefined : id };
  if (open && phase === "start") parts[at] = patched(open, ended);
  if (!open && phase === "end") return;
  if (!open || phase === "start") at = parts.push({ type, id, text: "", state: "streaming" }) - 1;

  const part = parts[at] as TextPart;
  parts[at] = patched(part, {
    providerMetadata: providerMetadata ?? part.providerMetadata,
    ...("delta" in chunk && { text: part.text + chunk.delta }),
    ...("citations" in chunk && { citations: chunk.citations }),
    ...(phase === "end" && ended),
  });
}

function foldData(
  parts: Part[],
  find: Find,
  { type, id, data = null, transient }: DataChunk,
): void {
  if (transient) return;
  const at = id === undefined ? -1 : find(type, id);
  parts[at < 0 ? parts.length : at] = patched({ type, data }, { id });
}

/**
 * Drops the current step. Calls with a final result did happen, so they stay. They become a separate step,
 * because the retry may reuse their ids.
 */
function resetStep(parts: Part[]): void {
  const kept = parts
    .splice(currentStep(parts))
    .filter((part) => isToolPart(part) && isSettled(part));
  if (kept.length > 0) parts.push(...kept, { type: "step-start" });
}

/** Goes through a Map, so that a key named `__proto__` stays a key. */
function deepMerge(old: unknown, fresh: unknown): unknown {
  if (fresh === undefined) return old;
  if (!isObject(old) || !isObject(fresh)) return fresh;
  const merged = new Map(Object.entries(old));
  for (const [key, value] of Object.entries(fresh)) {
    merged.set(key, deepMerge(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}
