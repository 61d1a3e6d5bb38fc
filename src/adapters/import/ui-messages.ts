import * as z from "zod";
import { parseAt, parseList } from "../../core/archive/reading.ts";
import { addFile } from "./files.ts";
import {
  anything,
  emptyContent,
  type Findings,
  ifValid,
  maybeText,
  ownFields,
  type Place,
  reasoningOf,
  roleSchema,
  type Said,
  text,
} from "./said.ts";

/** All but `parts` and Stet's own fields are version 4's. */
const uiMessage = z.object({
  ...ownFields,
  role: roleSchema,
  parts: anything,
  content: ifValid(text),
  reasoning: ifValid(text),
  toolInvocations: anything,
  experimental_attachments: anything,
});

const typed = z.object({ type: text });
const attachment = z.object({ url: text, name: maybeText, contentType: maybeText });
const invocation = z.object({
  state: z.enum(["partial-call", "call", "result"]).nullish(),
  step: z.number().nullish(),
  toolCallId: text,
  toolName: text.min(1),
  args: anything,
  result: anything,
});
const invocationPart = typed.extend({ toolInvocation: invocation });
const filePart = typed.extend({ data: text, mimeType: maybeText, filename: maybeText });
const sourcePart = typed.extend({
  source: z.object({
    sourceType: anything,
    id: maybeText,
    url: text,
    title: maybeText,
    providerMetadata: anything,
  }),
});
const detail = z.object({ type: text, text: maybeText, signature: maybeText, data: maybeText });
const reasoningPart = typed.extend({ reasoning: text, details: z.array(detail).nullish() });

export function isUiMessage(raw: Record<string, unknown>): boolean {
  const { parts, content, tool_calls } = raw;
  const isEmptyColumn = Object(parts).length === 0 && (Array.isArray(content) || tool_calls);
  return Boolean((parts && !isEmptyColumn) || raw.toolInvocations || raw.experimental_attachments);
}

/** Version 4 says much twice, in `parts` and in older fields. Those count where `parts` is silent. */
export function readUiMessage(path: string, raw: unknown, findings: Findings): Said {
  findings.format ??= "ai-sdk-ui";
  const { leftOut } = findings;
  const given = leftOut.parse(path, uiMessage, raw);
  const into = emptyContent();
  const steps = new Steps(into.parts);
  const each = (field: keyof typeof given, read: (item: unknown, place: Place) => void): void => {
    parseList(`${path}.${field}`, anything, given[field] ?? []).forEach((item, index) => {
      read(item, { path: `${path}.${field}.${index}`, into, findings });
    });
  };
  const isUnsaid = (type: string, field: "content" | "reasoning"): boolean => {
    const said = into.parts
      .map(Object)
      .flatMap((part) => (part.type === type && typeof part.text === "string" ? [part.text] : []));
    const [all, value] = [said.join(""), given[field] ?? ""];
    // On the server, version 4 leaves only the last step's words in the older field.
    if (all && !all.endsWith(value)) leftOut.add(`${path}.${field}`, "it differs from parts");
    return !all && value !== "";
  };

  each("parts", (part, place) => readPart(part, place, steps));
  if (isUnsaid("reasoning", "reasoning")) into.parts.unshift(reasoningOf(given.reasoning ?? ""));
  const written = new Set(into.parts.map((part) => Object(part).toolCallId));
  each("toolInvocations", (item, place) => {
    const call = leftOut.parse(place.path, invocation, item);
    const inParts = written.has(call.toolCallId) && steps.find(call.toolCallId);
    if (!inParts) steps.addCall(call);
    else if (!inParts.has(gistOf(call.args, call.result))) {
      leftOut.add(place.path, "it differs from parts");
    }
  });
  if (isUnsaid("text", "content")) steps.add({ type: "text", text: given.content });
  each("experimental_attachments", (item, place) => {
    const { url, name, contentType } = leftOut.parse(place.path, attachment, item);
    addFile(place, { source: url, filename: name, mediaType: contentType });
  });
  return { path, role: given.role, isWhole: true, given, ...into };
}

/** A part of version 5 or later is already in the one shape. */
function readPart(raw: unknown, place: Place, steps: Steps): void {
  const { path, findings } = place;
  const read = <T>(schema: z.ZodType<T>): T => findings.leftOut.parse(path, schema, raw);
  const { type } = parseAt(path, typed, raw);
  const part = Object(raw);
  if (type === "tool-invocation" && part.toolInvocation) {
    steps.addCall(read(invocationPart).toolInvocation);
  } else if (type === "file" && part.data && !part.url) {
    const { data, mimeType, filename } = read(filePart);
    addFile(place, { source: data, mediaType: mimeType, filename });
  } else if (type === "source") {
    const { id, url, title, providerMetadata } = read(sourcePart).source;
    steps.add({ type: "source-url", sourceId: id ?? url, url, title, providerMetadata });
  } else if (type === "reasoning" && typeof part.text !== "string" && "reasoning" in part) {
    const { reasoning, details } = read(reasoningPart);
    if (!details?.length || details.map(({ text }) => text ?? "").join("") !== reasoning) {
      findings.leftOut.compare(`${path}.details`, details, undefined);
      steps.add(reasoningOf(reasoning));
      return;
    }
    for (const { text, signature, data } of details) {
      steps.add(reasoningOf(text ?? "", data ? { redactedData: data } : { signature }));
    }
  } else {
    steps.add(part);
  }
}

function gistOf(input: unknown, output: unknown): string {
  return JSON.stringify([input ?? {}, output]);
}

/** Version 4 may mark no steps. Words after a call, or a call of another `step`, then start one. */
class Steps {
  readonly #parts: unknown[];
  /** The input and result of each call, by its id. Two steps may use the same id. */
  readonly #calls = new Map<string, Set<string>>();
  /** The step of the calls since the last `step-start`, if there are any. */
  #calling: number | undefined;

  constructor(parts: unknown[]) {
    this.#parts = parts;
  }

  find(toolCallId: string): Set<string> | undefined {
    return this.#calls.get(toolCallId);
  }

  add(part: object): void {
    const { type, toolCallId, input, output } = Object(part);
    if (type === "step-start") this.#calling = undefined;
    if (type === "text" || type === "reasoning") this.#endCalls();
    if (toolCallId) {
      this.#calls.set(toolCallId, (this.find(toolCallId) ?? new Set()).add(gistOf(input, output)));
    }
    this.#parts.push(part);
  }

  addCall({ state, step, toolCallId, toolName, args, result }: z.infer<typeof invocation>): void {
    if (this.#calling !== (step ?? 0)) this.#endCalls();
    this.#calling = step ?? 0;
    const open = { state: state === "partial-call" ? "input-streaming" : "input-available" };
    const hasResult = state === "result" || (result ?? null) !== null;
    const outcome = hasResult ? { state: "output-available", output: result ?? null } : open;
    this.add({ type: `tool-${toolName}`, toolCallId, input: args ?? {}, ...outcome });
  }

  #endCalls(): void {
    if (this.#calling !== undefined) this.add({ type: "step-start" });
  }
}
