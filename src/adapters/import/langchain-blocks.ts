import * as z from "zod";
import { addFile, encodeBase64 } from "./files.ts";
import { addData } from "./model-messages.ts";
import {
  addCall,
  anything,
  blocksOf,
  callOf,
  ifValid,
  inputOf,
  maybeText,
  reasoningOf,
  text,
} from "./said.ts";

/** The message around a block is what says that a file is LangChain's. */
const block = blocksOf();

const FILES = ["image", "audio", "video", "file", "text-plain"];
const named = ifValid(z.object({ filename: maybeText }));

/** Python writes `mime_type`, and JavaScript `mimeType`. Before version 1, both had `source_type`. */
const file = {
  source_type: anything,
  mime_type: maybeText,
  mimeType: maybeText,
  filename: maybeText,
  title: maybeText,
  metadata: named,
  extras: named,
};
const fileSchema = z.object(file);

function describe(given: z.infer<typeof fileSchema> & { type: string }) {
  const { type, filename, metadata, extras, title } = given;
  return {
    type,
    mediaType: given.mime_type ?? given.mimeType ?? (type === "text-plain" ? "text/plain" : null),
    filename: filename ?? metadata?.filename ?? extras?.filename ?? title,
  };
}

export const callFields = { id: maybeText, name: text.min(1), args: anything };

/** LangChain's standard blocks. Its messages may also hold any provider's own. */
export const LANGCHAIN_BLOCKS = [
  ...["url", "base64", "data"].map((field) =>
    block(FILES, { ...file, [field]: z.union([text, z.looseObject({})]) }, (given, place) =>
      addData(place, Object(given)[field], describe(given)),
    ),
  ),
  block(["file", "text-plain"], { ...file, text }, (given, place) => {
    const { mediaType, filename } = describe(given);
    addFile(place, { source: encodeBase64(given.text), mediaType, filename, likely: "text/plain" });
  }),
  ...["file_id", "fileId", "id"].map((field) =>
    block(FILES, { [field]: text, source_type: anything }, (_, place) =>
      addFile(place, { source: null }),
    ),
  ),
  // A signature here may be any provider's, and another would refuse it, so it is left out.
  block("reasoning", { reasoning: text }, ({ reasoning }, { into }) =>
    into.parts.push(reasoningOf(reasoning)),
  ),
  // OpenAI's Responses give summaries, and often none.
  block(
    "reasoning",
    { summary: z.array(z.object({ type: anything, text })).optional(), text: z.never().optional() },
    ({ summary = [] }, { into }) => {
      for (const { text } of summary) into.parts.push(reasoningOf(text));
    },
  ),
  block(["tool_call", "server_tool_call"], callFields, ({ type, id, name, args }, { into }) =>
    addCall(into, {
      ...callOf(id, name, inputOf(args)),
      ...(type !== "tool_call" && { providerExecuted: true }),
    }),
  ),
  block(
    ["server_tool_result", "server_tool_call_result"],
    { tool_call_id: maybeText, toolCallId: maybeText, status: maybeText, output: anything },
    (given, { path, into }) =>
      into.results.push({
        path: `${path}.output`,
        callId: given.tool_call_id ?? given.toolCallId,
        value: given.output,
        outcome: given.status === "error" ? "failed" : undefined,
      }),
  ),
];
