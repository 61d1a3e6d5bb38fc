import * as z from "zod";
import { parseList } from "../../core/archive/reading.ts";
import { addFile } from "./files.ts";
import {
  anything,
  blocksOf,
  type Call,
  callOf,
  ifValid,
  inputOf,
  maybeText,
  type Place,
  reasoningOf,
  sourceOf,
  text,
} from "./said.ts";

const block = blocksOf("openai-chat");
const file = { file_data: maybeText, file_url: maybeText, filename: maybeText };
const fileSchema = z.object(file);

function addDocument(given: z.infer<typeof fileSchema>, place: Place): void {
  const source = given.file_data ?? given.file_url;
  addFile(place, { source, filename: given.filename, likely: "application/pdf" });
}

/** The content of Chat Completions, and its spelling in Responses. */
export const OPENAI_BLOCKS = [
  block("refusal", { refusal: text }, ({ refusal }, { into }) =>
    into.parts.push({ type: "text", text: refusal }),
  ),
  block(
    ["image_url", "input_image"],
    { image_url: z.union([text, z.object({ url: text })]).nullish() },
    ({ image_url: image }, place) =>
      addFile(place, { source: typeof image === "string" ? image : image?.url, likely: "image" }),
  ),
  block(
    "input_audio",
    { input_audio: z.object({ data: text, format: text }) },
    ({ input_audio: { data, format } }, place) =>
      addFile(place, { source: data, mediaType: `audio/${format === "mp3" ? "mpeg" : format}` }),
  ),
  block("file", { file: fileSchema }, (given, place) => addDocument(given.file, place)),
  block("input_file", file, addDocument),
];

const called = z.object({ name: text.min(1), arguments: anything });
const toolCall = z.object({ id: maybeText, type: anything, index: anything, function: called });
const customCall = z.object({
  id: maybeText,
  type: anything,
  custom: z.object({ name: text.min(1), input: text }),
});
const annotation = z.object({
  type: anything,
  url_citation: z.object({ url: text, title: maybeText }),
});

/** What a message has beside `content`. Compatible servers write reasoning under either name. */
export const openAiFields = z.object({
  reasoning_content: ifValid(text),
  reasoning: ifValid(text),
  refusal: maybeText,
  audio: ifValid(z.object({ transcript: text })),
  annotations: ifValid(z.array(ifValid(annotation))),
  tool_calls: anything,
  function_call: called.nullish(),
});
type Fields = z.infer<typeof openAiFields>;

export function partsBefore({ reasoning_content, reasoning }: Fields): unknown[] {
  return [...new Set([reasoning_content, reasoning])].flatMap((said) =>
    said ? [reasoningOf(said)] : [],
  );
}

export function partsAfter({ refusal, audio, annotations = [] }: Fields): unknown[] {
  return [
    ...[refusal, audio?.transcript].flatMap((text) => (text ? [{ type: "text", text }] : [])),
    ...annotations.flatMap((each) => (each ? [sourceOf(each.url_citation)] : [])),
  ];
}

export function callsIn({ tool_calls, function_call }: Fields, { path, findings }: Place): Call[] {
  const calls = parseList(`${path}.tool_calls`, anything, tool_calls ?? []).map((raw, index) => {
    const at = `${path}.tool_calls.${index}`;
    if (Object(raw).type === "custom") {
      const { id, custom } = findings.leftOut.parse(at, customCall, raw);
      return callOf(id, custom.name, custom.input);
    }
    const { id, function: given } = findings.leftOut.parse(at, toolCall, raw);
    return callOf(id, given.name, inputOf(given.arguments));
  });
  if (function_call) calls.push(callOf(null, function_call.name, inputOf(function_call.arguments)));
  return calls;
}
