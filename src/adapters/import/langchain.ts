import * as z from "zod";
import { parseAt, parseList } from "../../core/archive/reading.ts";
import { readContent } from "./content.ts";
import { callFields } from "./langchain-blocks.ts";
import { isObject } from "./left-out.ts";
import { callsIn, openAiFields, partsAfter, partsBefore } from "./openai.ts";
import {
  addCall,
  anything,
  type Call,
  type Content,
  callOf,
  emptyContent,
  type Findings,
  ifValid,
  inputOf,
  maybeText,
  ownFields,
  type Place,
  roleSchema,
  type Said,
  text,
} from "./said.ts";

/** A message's `type`, or the name of its class. */
const KIND = /^(human|ai|system|tool|function|chat|generic|remove)(Message(Chunk)?)?$/i;

const dumped = z.object({ lc: anything, type: anything, id: z.array(text), kwargs: anything });
const stored = z.object({ type: text, data: anything });
const toolCall = z.object({ type: anything, ...callFields });
const invalidCall = toolCall.extend({ name: maybeText });

const fields = z.object({ ...ownFields, type: anything, role: anything, content: anything });
const spoken = fields.extend({
  content_blocks: anything,
  contentBlocks: anything,
  /** The first stored form had this for `content`. */
  text: ifValid(text),
  tool_calls: anything,
  invalid_tool_calls: anything,
  additional_kwargs: openAiFields.nullish(),
});
const answer = fields.extend({
  content_blocks: anything,
  tool_call_id: anything,
  name: anything,
  status: maybeText,
});

/** `dumpd` and `toJSON`, the stored `{type, data}`, or the bare fields that LangGraph serves. */
export function isLangChain({ lc, kwargs, type, role }: Record<string, unknown>): boolean {
  if (lc !== undefined) return isObject(kwargs);
  return typeof type === "string" && KIND.test(type) && (!role || /^(chat|generic)/i.test(type));
}

export function readLangChain(
  start: string,
  raw: Record<string, unknown>,
  findings: Findings,
): Said | undefined {
  findings.format ??= "langchain";
  const { leftOut } = findings;
  const { path, name, message } = unwrap(start, raw, findings);
  const kind = KIND.exec(name)?.[1]?.toLowerCase() ?? name;
  if (kind === "remove") {
    leftOut.add(start, "a RemoveMessage, which is not applied");
    return undefined;
  }
  const hasRole = kind === "chat" || kind === "generic";
  const role = parseAt(`${path}.role`, roleSchema, hasRole ? Object(message).role : kind);
  const into = emptyContent();
  if (role === "tool") {
    const { status, ...given } = leftOut.parse(path, answer, message);
    const field = given.content_blocks ? "content_blocks" : "content";
    if (given.content_blocks) leftOut.compare(`${path}.content`, given.content, undefined);
    into.results.push({
      path: `${path}.${field}`,
      callId: given.tool_call_id ?? given.name,
      value: given[field],
      isContent: true,
      outcome: status === "error" ? "failed" : undefined,
    });
    return { path, role, given, ...into };
  }

  const given = leftOut.parse(path, spoken, message);
  const extra = given.additional_kwargs ?? {};
  into.parts = partsBefore(extra);
  const present = (["content", "content_blocks", "contentBlocks", "text"] as const).filter(
    (field) => Object(given[field]).length !== 0 && given[field],
  );
  for (const field of present.slice(1)) leftOut.add(`${path}.${field}`);
  const [field = "content"] = present;
  readContent(given[field], { path: `${path}.${field}`, into, findings });
  into.parts = into.parts.concat(partsAfter(extra));
  const parsed = parsedCalls(given, { path, into, findings });
  const asSent = callsIn(extra, { path: `${path}.additional_kwargs`, into, findings });
  mergeCalls(into, parsed, asSent);
  return { path, role, given, ...into };
}

function unwrap(path: string, raw: Record<string, unknown>, { leftOut }: Findings) {
  if (raw.lc !== undefined) {
    const { id, kwargs } = leftOut.parse(path, dumped, raw);
    return { path: `${path}.kwargs`, name: id.at(-1) ?? "", message: unescaped(kwargs) };
  }
  if (!isObject(raw.data)) return { path, name: `${raw.type}`, message: raw };
  const { type, data } = leftOut.parse(path, stored, raw);
  return { path: `${path}.data`, name: type, message: unescaped(data) };
}

/** The serialisers wrap a user's object that has an `lc` key, lest it pass as one of their own. */
function unescaped(value: unknown): unknown {
  if (!isObject(value)) return value;
  if (Array.isArray(value)) return value.map(unescaped);
  const entries = Object.entries(value);
  if (entries.length === 1 && "__lc_escaped__" in value) return value.__lc_escaped__;
  return Object.fromEntries(entries.map(([name, item]) => [name, unescaped(item)]));
}

function parsedCalls(given: z.infer<typeof spoken>, { path, findings }: Place): Call[] {
  const lists = { tool_calls: toolCall, invalid_tool_calls: invalidCall };
  return Object.entries(lists).flatMap(([field, schema]) =>
    parseList(`${path}.${field}`, anything, Object(given)[field] ?? []).map((raw, index) => {
      const at = `${path}.${field}.${index}`;
      const { id, name, args } = findings.leftOut.parse<z.infer<typeof invalidCall>>(
        at,
        schema,
        raw,
      );
      return callOf(id, name || "unknown", inputOf(args));
    }),
  );
}

/**
 * One call may be written three times: as a block, parsed, and as the provider sent it. The block
 * has its place, but after streaming only the parsed one has its whole input.
 */
function mergeCalls(into: Content, parsed: Call[], asSent: Call[]): void {
  const blocks = new Map(into.calls.map((call) => [call.toolCallId, call]));
  for (const call of parsed) {
    const block = blocks.get(call.toolCallId);
    if (block) block.input = call.input;
    else addCall(into, call);
  }
  // What was sent with no id has its tool's name for one.
  const known = new Set(into.calls.flatMap(({ toolCallId, type }) => [`tool-${toolCallId}`, type]));
  for (const call of asSent) if (!known.has(`tool-${call.toolCallId}`)) addCall(into, call);
}
