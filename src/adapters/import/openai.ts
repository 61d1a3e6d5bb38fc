import * as z from "zod";
import { parseAt, parseList } from "../../core/archive/reading.ts";
import { refuse } from "../../core/protocol/errors.ts";

/** A tool part that a later `tool` message may settle. */
export interface Call {
  type: string;
  toolCallId: string;
  state: "input-available" | "output-available";
  input: unknown;
  output?: unknown;
}

const text = z.string();
const file = { file_data: text.nullish(), file_url: text.nullish(), filename: text.nullish() };

/** The content of Chat Completions, and its spelling in Responses. */
const contentItem = z.discriminatedUnion("type", [
  z.object({ type: z.literal(["text", "input_text", "output_text"]), text }),
  z.object({ type: z.literal("refusal"), refusal: text }),
  z.object({
    type: z.literal(["image_url", "input_image"]),
    image_url: z.union([text, z.object({ url: text }).transform(({ url }) => url)]),
  }),
  z.object({ type: z.literal("input_audio"), input_audio: z.object({ data: text, format: text }) }),
  z.object({ type: z.literal("file"), file: z.object(file) }),
  z.object({ type: z.literal("input_file"), ...file }),
]);

const called = z.object({ name: text.min(1), arguments: z.unknown().optional() });
const toolCall = z.object({ id: text.nullish(), function: called });

/** What an OpenAI-style message says, as parts that are yet to be checked. */
export function saidIn(path: string, message: Record<string, unknown>): unknown[] {
  const { content, refusal, reasoning_content: reasoning } = message;
  const given =
    typeof content === "string" ? content && [{ type: "text", text: content }] : content;
  const items = parseList(`${path}.content`, contentItem, given === "" ? [] : (given ?? []));
  return [
    ...(reasoning ? [{ type: "reasoning", text: reasoning }] : []),
    ...items.map((item, index) => partOf(`${path}.content.${index}`, item)),
    ...(refusal ? [{ type: "text", text: refusal }] : []),
  ];
}

function partOf(path: string, item: z.infer<typeof contentItem>): unknown {
  if ("text" in item) return { type: "text", text: item.text };
  if ("refusal" in item) return { type: "text", text: item.refusal };
  if ("image_url" in item) {
    return { type: "file", url: item.image_url, mediaType: imageType(item.image_url) };
  }
  if ("input_audio" in item) {
    const mediaType = `audio/${item.input_audio.format}`;
    return { type: "file", url: `data:${mediaType};base64,${item.input_audio.data}`, mediaType };
  }
  const { file_data, file_url, filename } = "file" in item ? item.file : item;
  const url =
    file_data ??
    file_url ??
    refuse("invalid", `${path}: a file_id means nothing here. Give the file as file_data.`);
  const mediaType = dataType(url) ?? "application/pdf";
  return { type: "file", url, mediaType, ...(filename && { filename }) };
}

function dataType(url: string): string | undefined {
  return /^data:([^;,]+)/i.exec(url)?.[1];
}

/** A link carries no type. Providers fetch it and look for themselves, so a near miss is harmless. */
function imageType(url: string): string {
  const extension = /\.(png|gif|webp)(?:$|[?#])/i.exec(url)?.[1]?.toLowerCase();
  return dataType(url) ?? `image/${extension ?? "jpeg"}`;
}

/** The older `function_call` has no id, and is answered by name. */
export function callsIn(path: string, message: Record<string, unknown>): Call[] {
  const calls = parseList(`${path}.tool_calls`, toolCall, message.tool_calls ?? []);
  if (message.function_call) {
    calls.push({ function: parseAt(`${path}.function_call`, called, message.function_call) });
  }
  return calls.map(({ id, function: { name, arguments: given } }) => ({
    type: `tool-${name}`,
    toolCallId: id || name,
    state: "input-available",
    input: inputOf(given),
  }));
}

/** Models do write arguments that are not JSON. Those are kept as they stand. */
function inputOf(given: unknown): unknown {
  if (typeof given !== "string") return given ?? {};
  try {
    const input: unknown = JSON.parse(given.trim() || "{}");
    return typeof input === "object" ? input : { arguments: given };
  } catch {
    return { arguments: given };
  }
}

/** What a `tool` message holds. Text parts are joined, and anything else stays as it is. */
export function resultIn({ content = null }: Record<string, unknown>): unknown {
  const isText = (item: unknown): boolean => typeof Object(item).text === "string";
  const texts = Array.isArray(content) && content.length > 0 && content.every(isText);
  return texts ? content.map((item) => item.text).join("\n") : content;
}
