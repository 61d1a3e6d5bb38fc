import * as z from "zod";
import { parseAt, parseList } from "../../core/archive/reading.ts";
import {
  type Conversation,
  partsOrNames,
  serviceCall,
  type TreeNode,
  textParts,
} from "./branches.ts";
import { addFile, encodeBase64 } from "./files.ts";
import type { LeftOut } from "./left-out.ts";
import {
  anything,
  emptyContent,
  ifValid,
  label,
  maybeText,
  type Place,
  roleSchema,
  sourceOf,
  text,
} from "./said.ts";
import { givenTime } from "./times.ts";

const block = z.object({
  type: label,
  text: maybeText,
  thinking: maybeText,
  citations: ifValid(z.array(z.object({ details: ifValid(z.object({ url: text })) }))),
  id: maybeText,
  tool_use_id: maybeText,
  name: maybeText,
  input: anything,
  content: anything,
  is_error: anything,
});

const file = z.object({ file_name: maybeText, extracted_content: maybeText });
const message = z.object({
  uuid: maybeText,
  parent_message_uuid: maybeText,
  sender: roleSchema,
  created_at: anything,
  text: maybeText,
  content: z.array(block).nullish(),
  attachments: z.array(file).nullish(),
  files: z.array(file).nullish(),
});

/** One conversation of Claude's `conversations.json`. Older exports name no parents, and are a list. */
export function readClaude(given: Record<string, unknown>, leftOut: LeftOut): Conversation {
  let previousId: string | undefined;
  const messages = parseList("chat_messages", message, given.chat_messages);
  const nodes = inOrder(messages).map(([index, each]) => {
    const path = `chat_messages.${index}`;
    const place = { path, into: emptyContent(), findings: { leftOut } };
    const { parts } = place.into;
    // `text` repeats the blocks, with a notice in place of each that is not text.
    const blocks = each.content ?? [];
    addBlocks(blocks, place);
    if (blocks.every(({ type, text }) => type === "text" && !text))
      parts.push(...textParts(each.text));
    const files = [...(each.attachments ?? []), ...(each.files ?? [])];
    const read = new Set(files.flatMap((each) => (each.extracted_content ? [each.file_name] : [])));
    for (const { file_name: filename, extracted_content: content } of files) {
      const source = content ? encodeBase64(content) : undefined;
      if (source || !read.has(filename))
        addFile(place, { source, filename, mediaType: "text/plain" });
    }
    const pictures = blocks.filter(({ type }) => type === "image");
    const names = [...files.map(({ file_name }) => file_name), ...pictures.map(({ type }) => type)];
    const node: TreeNode = {
      id: each.uuid || `message-${index}`,
      parentId: each.parent_message_uuid ?? previousId,
      path,
      role: each.sender === "tool" ? "system" : each.sender,
      parts: partsOrNames(parts, names),
      time: [`${path}.created_at`, each.created_at],
    };
    previousId = node.id;
    return node;
  });
  const currentId = parseAt(
    "current_leaf_message_uuid",
    maybeText,
    given.current_leaf_message_uuid,
  );
  return { title: given.name, time: ["created_at", given.created_at], nodes, currentId };
}

/** Claude's list is not always in order of time. An input and its reply can have the same time. */
function inOrder(messages: z.infer<typeof message>[]) {
  const times = messages.map(
    ({ created_at }) => givenTime.safeParse(created_at).data ?? Number.NaN,
  );
  const gap = (a: number, b: number): number => Number(times[a]) - Number(times[b]);
  const entries = [...messages.entries()];
  if (times.some(Number.isNaN) || !times.some((_, index) => gap(index, index - 1) < 0))
    return entries;
  return entries.sort(
    ([a, first], [b, second]) =>
      gap(a, b) || Number(second.sender === "user") - Number(first.sender === "user"),
  );
}

function addBlocks(blocks: z.infer<typeof block>[], { path, into, findings }: Place): void {
  /** Older exports give a call no id. Its result is then the next one with none. */
  const calls = new Map<unknown, object>();
  for (const [index, each] of blocks.entries()) {
    const call = each.type === "tool_result" && calls.get(each.tool_use_id ?? null);
    if (call) {
      const output = outputOf(each.content);
      const errorText = typeof output === "string" ? output : JSON.stringify(output);
      const failed = { state: "output-error", errorText, output: undefined };
      Object.assign(call, each.is_error ? failed : { output });
    } else if (each.type === "tool_use") {
      const id = each.id || `${path}.${index}`;
      const part = serviceCall(id, each.name || "tool", each.input ?? {}, null);
      calls.set(each.id ?? null, part);
      into.parts.push(part);
    } else if (each.type === "thinking") into.parts.push(...textParts(each.thinking, "reasoning"));
    else if (typeof each.text === "string") {
      into.parts.push(...textParts(each.text));
      for (const { details } of each.citations ?? [])
        if (details) into.parts.push(sourceOf(details));
    } else if (each.type !== "token_budget") {
      const type = JSON.stringify(each.type.slice(0, 50));
      findings.leftOut.add(`${path}.content.${index}`, `a block of type ${type}`);
    }
  }
}

function outputOf(content: unknown): unknown {
  const isText = Array.isArray(content) && content.every((item) => Object(item).type === "text");
  return isText ? content.map(({ text }) => text).join("\n") : (content ?? null);
}
