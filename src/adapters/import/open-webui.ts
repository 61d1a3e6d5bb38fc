import * as z from "zod";
import { parseAt } from "../../core/archive/reading.ts";
import { jsonIn } from "../../core/protocol/json.ts";
import {
  type Conversation,
  partsOrNames,
  serviceCall,
  type TreeNode,
  textParts,
} from "./branches.ts";
import { addFile, encodeBase64 } from "./files.ts";
import type { LeftOut } from "./left-out.ts";
import { anything, emptyContent, ifValid, inputOf, maybeText, roleSchema, text } from "./said.ts";

const file = z.object({
  url: maybeText,
  name: maybeText,
  content: ifValid(text),
  file: ifValid(z.object({ data: z.object({ content: text }) })),
});

const texts = ifValid(z.union([text, z.array(z.object({ text: maybeText }))]));
const outputItem = z.object({
  type: text,
  content: texts,
  summary: texts,
  call_id: maybeText,
  name: maybeText,
  arguments: anything,
  code: maybeText,
  output: anything,
});

const message = z.object({
  parentId: maybeText,
  childrenIds: ifValid(z.array(z.unknown())),
  role: roleSchema.nullish(),
  content: maybeText,
  output: z.array(outputItem).nullish(),
  files: z.array(file).nullish(),
  timestamp: anything,
  model: maybeText,
  done: anything,
  sources: anything,
  merged: anything,
  error: anything,
});

const chat = z.object({
  title: anything,
  timestamp: anything,
  history: z.object({ currentId: maybeText, messages: z.record(text, z.unknown()) }),
});

/** Open WebUI writes reasoning and calls into a reply's text, as HTML. One may be left unclosed. */
const DETAILS =
  /<details type="(reasoning|tool_calls|code_interpreter)"([^<>]*)>([\s\S]*?)(?:<\/details>|$)/g;
const ENTITIES = { quot: '"', "#34": '"', "#x27": "'", "#39": "'", lt: "<", gt: ">", amp: "&" };

/** One chat of Open WebUI's export. Its older form has no `chat` around the history. */
export function readOpenWebUi(given: Record<string, unknown>, leftOut: LeftOut): Conversation {
  const { title, timestamp, history } = parseAt("chat", chat, given.chat ?? given);
  const messages = Object.entries(history.messages).map(([id, raw]) => ({
    id,
    ...parseAt(`history.messages.${id.slice(0, 50)}`, message, raw),
  }));
  // Open WebUI sometimes saves a reply with no role or parent. Its input still names it.
  const parents = new Map(
    messages.flatMap(({ id, childrenIds = [] }) => childrenIds.map((child) => [child, id])),
  );
  const nodes = messages.map(({ id, ...each }, index): TreeNode => {
    const path = `history.messages.${index}`;
    const parentId = each.parentId ?? parents.get(id);
    const role = each.role ?? (parentId ? "assistant" : "system");
    const into = emptyContent();
    if (role !== "assistant") into.parts = textParts(each.content);
    else if (each.output?.length) into.parts = outputParts(`${path}.output`, each.output, leftOut);
    else into.parts = contentParts(id, each.content ?? "");
    for (const { url, name: filename, ...held } of each.files ?? []) {
      const content = held.file?.data.content || held.content;
      const place = { path: `${path}.files`, into, findings: { leftOut } };
      // Any other `url` is a path on the server that made the export.
      const source = /^(data|https?):/i.test(url ?? "") ? url : undefined;
      const extracted = content && { source: encodeBase64(content), mediaType: "text/plain" };
      addFile(place, { source, filename, ...extracted });
    }
    const { sources, merged, error } = each;
    leftOut.compare(path, { sources, merged, error }, {});
    return {
      id,
      parentId,
      path,
      role: role === "tool" ? "system" : role,
      parts: partsOrNames(into.parts, each.files?.map(({ name }) => name) ?? []),
      time: [`${path}.timestamp`, each.timestamp],
      model: each.model,
      isCutOff: each.done === false,
    };
  });
  const time: TreeNode["time"] = ["created_at", given.created_at ?? timestamp];
  return { title: given.title ?? title, time, nodes, currentId: history.currentId };
}

/** Newer versions keep a reply as the items of OpenAI's Responses API. */
function outputParts(path: string, items: z.infer<typeof outputItem>[], leftOut: LeftOut) {
  const join = (given: z.infer<typeof texts>): string =>
    typeof given === "string" ? given : (given ?? []).map(({ text }) => text).join("");
  const results = new Map(items.flatMap((each) => (each.output ? [[each.call_id, each]] : [])));
  return items.flatMap(({ type, content, summary, call_id, name, ...item }, index): object[] => {
    if (type === "message") return textParts(join(content));
    if (type === "reasoning") return textParts(join(content) || join(summary), type);
    if (type === "function_call") {
      const output = join(texts.parse(results.get(call_id)?.output));
      return [serviceCall(call_id || `${index}`, name || "tool", inputOf(item.arguments), output)];
    }
    if (type === "open_webui:code_interpreter") {
      return [
        serviceCall(
          `${path}.${index}`,
          "code_interpreter",
          { code: item.code ?? "" },
          item.output ?? null,
        ),
      ];
    }
    if (type === "function_call_output") return [];
    leftOut.add(`${path}.${index}`, `an item of type ${JSON.stringify(type.slice(0, 50))}`);
    return [];
  });
}

function contentParts(id: string, content: string): object[] {
  const parts: object[] = [];
  let start = 0;
  for (const { 0: whole, 1: type, 2: attributes = "", 3: inner = "", index } of content.matchAll(
    DETAILS,
  )) {
    parts.push(...textParts(content.slice(start, index).trim()));
    start = index + whole.length;
    const body = unescaped(inner.replace(/^\s*<summary>[^<]*<\/summary>/, "")).trim();
    const field = (name: string): string =>
      unquoted(unescaped(new RegExp(` ${name}="([^"]*)"`).exec(attributes)?.[1] ?? ""));
    const [callId, name] = [field("id") || `${id}-${index}`, field("name") || "tool"];
    if (type === "reasoning") parts.push(...textParts(body.replace(/^> ?/gm, ""), type));
    else if (type === "code_interpreter") {
      const code = body.replace(/^```.*\n|\n```$/g, "");
      parts.push(serviceCall(callId, type, { code }, field("output")));
    } else
      parts.push(serviceCall(callId, name, inputOf(field("arguments")), field("result") || body));
  }
  return [...parts, ...textParts(start > 0 ? content.slice(start).trim() : content)];
}

/** Open WebUI encodes a call's arguments and result as JSON, even when they are JSON text already. */
function unquoted(json: string): string {
  const value = jsonIn(json);
  return typeof value === "string" ? value : json;
}

/** Undoes Python's `html.escape`. */
function unescaped(html: string): string {
  return html.replace(/&(quot|#34|#x27|#39|lt|gt|amp);/g, (_, name: "amp") => ENTITIES[name]);
}
