import * as z from "zod";
import { countRoundedIntegers, jsonIn } from "../../core/protocol/json.ts";
import type { LeftOut } from "./left-out.ts";

export const FORMATS = [
  "stet",
  "ai-sdk-ui",
  "ai-sdk-model",
  "openai-chat",
  "anthropic",
  "langchain",
  "chatgpt",
  "claude",
  "open-webui",
] as const;
export type Format = (typeof FORMATS)[number];

/** What the readers learn about the file as a whole. */
export interface Findings {
  /** Set by the first thing that only one format has. */
  format?: Format;
  leftOut: LeftOut;
}

export interface Approval {
  id: string;
  approved?: boolean;
  reason?: string;
}

/** A tool part that a later result may settle. */
export interface Call {
  type: string;
  toolCallId: string;
  state: string;
  input: unknown;
  approval?: Approval;
  [field: string]: unknown;
}

export interface Result {
  /** Where `value` is in the file. */
  path: string;
  callId: unknown;
  value: unknown;
  /** The value may be a list of content blocks. Otherwise it is the tool's own JSON. */
  isContent?: boolean;
  outcome?: "failed" | "denied";
  providerMetadata?: object;
}

/** What a message holds, in the one shape that every format is read into. */
export interface Content {
  /** In the AI SDK's `UIMessage` shape, and yet to be checked. */
  parts: unknown[];
  /** Those of `parts` whose results come separately. */
  calls: Call[];
  results: Result[];
  /** A request names its call. A decision has only the request's id. */
  approvals: { path: string; callId?: string; approval: Approval }[];
}

export interface Said extends Content {
  /** Where it starts in the file. */
  path: string;
  role: "user" | "assistant" | "system" | "tool";
  /** A `UIMessage` holds a whole reply. The other formats have a message for each step. */
  isWhole?: boolean;
  given: { [Field in keyof typeof ownFields]?: unknown };
}

/** Where a reader is in the file, and what it adds to. */
export interface Place {
  path: string;
  into: Content;
  findings: Findings;
}

/** Reads one kind of item in a message's `content`. */
export interface BlockReader {
  types: string[];
  schema: z.ZodType;
  format: Format | undefined;
  read(block: never, place: Place): void;
}

export const text = z.string();
export const maybeText = text.nullish();
export const anything = z.unknown().optional();

/** A field that is kept if it has this shape, and is otherwise named as left out. */
export function ifValid<T>(schema: z.ZodType<T>): z.ZodCatch<z.ZodOptional<z.ZodType<T>>> {
  return schema.optional().catch(undefined);
}

/** The fields of Stet's own messages, which are taken in any format. */
export const ownFields = {
  id: anything,
  createdAt: anything,
  metadata: anything,
  status: ifValid(z.enum(["draft", "complete", "completed", "interrupted"])),
  remembered: ifValid(z.boolean()),
};

const ROLES = {
  user: "user",
  human: "user",
  assistant: "assistant",
  ai: "assistant",
  system: "system",
  developer: "system",
  tool: "tool",
  function: "tool",
} as const;

/** A role or a block's type, which databases and enums write in capitals, or padded. */
export const label = text.trim().toLowerCase();

export const roleSchema = label
  .pipe(z.enum(Object.keys(ROLES) as (keyof typeof ROLES)[]))
  .transform((role) => ROLES[role]);

export function emptyContent(): Content {
  return { parts: [], calls: [], results: [], approvals: [] };
}

/** Returns the function with which a format declares its blocks. A field not in `shape` is named. */
export function blocksOf(format?: Format) {
  return <Shape extends z.ZodRawShape>(
    types: string | string[],
    shape: Shape,
    read: (block: z.infer<z.ZodObject<Shape>> & { type: string }, place: Place) => void,
  ): BlockReader => ({
    types: [types].flat(),
    schema: z.object({ type: label, ...shape }),
    format,
    read,
  });
}

/** A call with no id, such as OpenAI's older `function_call`, is answered by name. */
export function callOf(id: string | null | undefined, name: string, input: unknown): Call {
  return { type: `tool-${name}`, toolCallId: id || name, state: "input-available", input };
}

export function addCall(into: Content, call: Call): void {
  into.parts.push(call);
  into.calls.push(call);
}

/** Arguments that are not JSON, or that parsing would round, are kept as they stand. */
export function inputOf(given: unknown): unknown {
  if (typeof given !== "string") return given ?? {};
  const input = jsonIn(given.trim() || "{}");
  const isExact = typeof input === "object" && countRoundedIntegers(given) === 0;
  return isExact ? input : { arguments: given };
}

/** Only Anthropic's reasoning comes with a bare signature, or redacted. */
export function reasoningOf(
  text: string,
  proof: { signature?: string | null; redactedData?: string } = {},
): object {
  const isProved = proof.signature || proof.redactedData;
  return { type: "reasoning", text, ...(isProved && { providerMetadata: { anthropic: proof } }) };
}

export function sourceOf({ url, title }: { url: string; title?: string | null }): object {
  return { type: "source-url", sourceId: url, url, ...(title && { title }) };
}
