import * as z from "zod";
import { addFile, encodeBase64 } from "./files.ts";
import {
  addCall,
  anything,
  blocksOf,
  callOf,
  ifValid,
  inputOf,
  maybeText,
  type Place,
  reasoningOf,
  text,
} from "./said.ts";

const block = blocksOf("anthropic");

const textBlock = z.object({ type: z.literal("text"), text });
const source = z.discriminatedUnion("type", [
  z.object({ type: z.literal(["base64", "text"]), media_type: maybeText, data: text }),
  z.object({ type: z.literal("url"), url: text }),
  z.object({ type: z.literal("file"), file_id: text }),
]);
const imageBlock = z.object({ type: z.literal("image"), source });
const ownContent = z.object({
  type: z.literal("content"),
  content: z.union([text, z.array(z.union([textBlock, imageBlock]))]),
});

const serverError = z.object({ type: text.endsWith("_error") });

/** The results of the tools that Anthropic runs itself. */
const SERVER_RESULTS = [
  "web_search",
  "web_fetch",
  "advisor",
  "code_execution",
  "bash_code_execution",
  "text_editor_code_execution",
  "tool_search",
].map((tool) => `${tool}_tool_result`);

function addSource(
  place: Place,
  given: z.infer<typeof source>,
  likely: string,
  filename?: string | null,
): void {
  if (given.type === "file") addFile(place, { source: null });
  else if (given.type === "url") addFile(place, { source: given.url, likely, filename });
  else if (given.type === "text") addText(place, given.data, filename);
  else addFile(place, { source: given.data, mediaType: given.media_type, likely, filename });
}

function addText(place: Place, content: string, filename?: string | null): void {
  addFile(place, { source: encodeBase64(content), mediaType: "text/plain", filename });
}

export const ANTHROPIC_BLOCKS = [
  block("image", { source }, (image, place) => addSource(place, image.source, "image")),
  block("document", { source, title: maybeText }, ({ source, title }, place) =>
    addSource(place, source, "application/pdf", title),
  ),
  block("document", { source: ownContent, title: maybeText }, ({ source, title }, place) => {
    const { content } = source;
    const items = typeof content === "string" ? [{ text: content }] : content;
    const texts = items.flatMap((item) => ("text" in item ? [item.text] : []));
    if (texts.length > 0) addText(place, texts.join("\n"), title);
    for (const item of items) if ("source" in item) addSource(place, item.source, "image", title);
  }),
  block(
    "search_result",
    { title: text, source: text, content: z.array(textBlock) },
    ({ title, source, content }, { into }) => {
      const lines = [title, source, ...content.map(({ text }) => text)];
      into.parts.push({ type: "text", text: lines.join("\n") });
    },
  ),
  block("thinking", { thinking: text, signature: maybeText }, ({ thinking, signature }, { into }) =>
    into.parts.push(reasoningOf(thinking, { signature })),
  ),
  block("redacted_thinking", { data: text }, ({ data }, { into }) =>
    into.parts.push(reasoningOf("", { redactedData: data })),
  ),
  block(
    ["tool_use", "server_tool_use", "mcp_tool_use"],
    { id: text, name: text.min(1), input: anything },
    ({ type, id, name, input }, { into }) =>
      addCall(into, {
        ...callOf(id, name, inputOf(input)),
        ...(type !== "tool_use" && { providerExecuted: true }),
      }),
  ),
  block(
    ["tool_result", "mcp_tool_result", ...SERVER_RESULTS],
    {
      tool_use_id: text,
      content: anything,
      is_error: z.boolean().nullish(),
      status: ifValid(z.enum(["completed", "failed"])),
    },
    ({ type, tool_use_id, content, is_error, status }, { path, into }) => {
      const isContent = !SERVER_RESULTS.includes(type);
      const serverFailed = !isContent && serverError.safeParse(content).success;
      into.results.push({
        path: `${path}.content`,
        callId: tool_use_id,
        value: content,
        isContent,
        outcome: is_error || status === "failed" || serverFailed ? "failed" : undefined,
      });
    },
  ),
];
