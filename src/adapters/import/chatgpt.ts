import * as z from "zod";
import { parseAt } from "../../core/archive/reading.ts";
import { isObject } from "../../core/protocol/is-object.ts";
import {
  type Conversation,
  partsOrNames,
  serviceCall,
  type TreeNode,
  textParts,
} from "./branches.ts";
import { reference, withoutMarkers } from "./chatgpt-markers.ts";
import type { LeftOut } from "./left-out.ts";
import {
  anything,
  ifValid,
  inputOf,
  label,
  maybeText,
  roleSchema,
  sourceOf,
  text,
} from "./said.ts";

const content = z.object({
  content_type: label.default("text"),
  parts: z.array(z.unknown()).nullish(),
  text: maybeText,
  result: maybeText,
  thoughts: z.array(z.object({ summary: maybeText, content: maybeText })).nullish(),
});

const message = z.object({
  author: z.object({ role: roleSchema, name: maybeText }),
  create_time: anything,
  content: content.nullish(),
  recipient: maybeText,
  metadata: z
    .object({
      is_visually_hidden_from_conversation: anything,
      model_slug: maybeText,
      finish_details: ifValid(z.object({ type: text })),
      attachments: ifValid(z.array(z.unknown())),
      content_references: ifValid(z.array(reference)),
      citations: ifValid(
        z.array(z.object({ metadata: ifValid(z.object({ url: text, title: maybeText })) })),
      ),
      chatgpt_sdk: ifValid(z.object({ widget_state: anything })),
    })
    .nullish(),
});
type Message = z.infer<typeof message>;

const node = z.object({ parent: maybeText, message: message.nullish() });
const conversation = z.object({ mapping: z.record(text, z.unknown()), current_node: maybeText });

/** One conversation of ChatGPT's `conversations.json`. */
export function readChatGpt(file: Record<string, unknown>, leftOut: LeftOut): Conversation {
  const { mapping, current_node } = parseAt("conversation", conversation, file);
  const nodes = Object.entries(mapping).map(([id, raw], index): TreeNode => {
    const { parent, message } = parseAt(`mapping.${id.slice(0, 50)}`, node, raw);
    const path = `mapping.${index}.message`;
    const { role = "system" } = message?.author ?? {};
    return {
      id,
      parentId: parent,
      path,
      role: role === "tool" ? "assistant" : role,
      parts: message ? partsOf(id, path, message, leftOut) : [],
      time: [`${path}.create_time`, message?.create_time],
      model: message?.metadata?.model_slug,
      isCutOff: message?.metadata?.finish_details?.type === "interrupted",
      isResult: role === "tool",
    };
  });
  const time: TreeNode["time"] = ["create_time", file.create_time];
  return { title: file.title, time, nodes, currentId: current_node };
}

function partsOf(id: string, path: string, message: Message, leftOut: LeftOut): unknown[] {
  const { author, content, recipient, metadata } = message;
  leftOut.compare(
    `${path}.metadata.chatgpt_sdk.widget_state`,
    metadata?.chatgpt_sdk?.widget_state,
    undefined,
  );
  // A recap says only how long the model thought.
  if (!content || content.content_type === "reasoning_recap") return [];
  if (content.thoughts) {
    const thoughts = content.thoughts.map((each) => each.content || each.summary);
    return textParts(thoughts.join("\n\n"), "reasoning");
  }
  const words = wordsOf(`${path}.content`, content, leftOut);
  if (author.role === "tool") {
    return words.trim() ? [serviceCall(id, author.name || "tool", {}, words)] : [];
  }
  if (author.role === "assistant" && recipient && recipient !== "all") {
    return [serviceCall(id, recipient, inputOf(words), null)];
  }
  if (metadata?.is_visually_hidden_from_conversation) {
    if (words.trim()) leftOut.add(path, "a message that ChatGPT does not show");
    return [];
  }
  const hasFile = Boolean(metadata?.attachments?.length);
  if (hasFile) leftOut.add(`${path}.metadata.attachments`, "a file that the JSON does not hold");
  if (author.role !== "assistant") {
    // A picture is not always listed among the attachments.
    const files = hasFile ? metadata?.attachments : content.parts?.filter(isObject);
    return partsOrNames(textParts(words), files?.map((each) => Object(each).name) ?? []);
  }
  const { content_references: references = [], citations = [] } = metadata ?? {};
  // Older exports list what a reply cites, and do not say which marker stands for which.
  const cited = references.length > 0 ? [] : citations.flatMap(({ metadata }) => metadata ?? []);
  const onLoss = (): void => {
    if (cited.length === 0)
      leftOut.add(`${path}.content`, "a citation or widget with no link or text");
  };
  const sources = new Map(cited.map((each) => [each.url, sourceOf(each)]));
  return [...textParts(withoutMarkers(words, references, onLoss)), ...sources.values()];
}

function wordsOf(path: string, given: z.infer<typeof content>, leftOut: LeftOut): string {
  const items = given.parts ?? [given.text ?? given.result ?? { content_type: given.content_type }];
  const texts = items.flatMap((item) => {
    // A voice message has its transcript in an object.
    const words: unknown = typeof item === "string" ? item : Object(item).text;
    if (typeof words === "string") return words || [];
    const type = `${Object(item).content_type}`.slice(0, 50);
    leftOut.add(path, `content of type ${JSON.stringify(type)}`);
    return [];
  });
  return texts.join("\n");
}
