import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import {
  AIMessage,
  HumanMessage,
  mapChatMessagesToStoredMessages,
  ToolMessage,
} from "@langchain/core/messages";
import { convertToModelMessages, generateText } from "ai";
import { text } from "./read.ts";

// A conversation is a list of turns: {words, files, steps}. A step is {words, calls}.

const urlOf = ({ mediaType, data }) => `data:${mediaType};base64,${data}`;

export function uiMessages(turns) {
  return turns.flatMap(({ words, files, steps }) => [
    {
      role: "user",
      parts: [
        text(words),
        ...files.map(({ data, ...file }) => ({
          type: "file",
          ...file,
          url: urlOf({ ...file, data }),
        })),
      ],
    },
    {
      role: "assistant",
      parts: steps.flatMap(({ words, calls }) => [
        { type: "step-start" },
        ...(words ? [text(words)] : []),
        ...calls.map(({ id, name, input, output }) => ({
          type: `tool-${name}`,
          toolCallId: id,
          state: "output-available",
          input,
          output,
        })),
      ]),
    },
  ]);
}

/** Version 4 of the AI SDK cannot be installed beside this one, so this follows its types. */
function version4(turns) {
  return turns.flatMap(({ words, files, steps }) => {
    const parts = steps.flatMap(({ words, calls }, step) => [
      ...(words ? [text(words)] : []),
      ...calls.map(({ id: toolCallId, name: toolName, input: args, output: result }) => ({
        type: "tool-invocation",
        toolInvocation: { state: "result", step, toolCallId, toolName, args, result },
      })),
    ]);
    const experimental_attachments = files.map((file) => ({
      name: file.filename,
      contentType: file.mediaType,
      url: urlOf(file),
    }));
    const content = steps.map(({ words }) => words).join("");
    const toolInvocations = parts.flatMap(({ toolInvocation }) => toolInvocation ?? []);
    return [
      { role: "user", content: words, parts: [text(words)], experimental_attachments },
      { role: "assistant", content, parts, toolInvocations },
    ];
  });
}

const modelMessages = (turns) => convertToModelMessages(uiMessages(turns));

/** The body that a provider's package would send. Nothing leaves the process. */
async function requestOf(modelWith, turns) {
  let body: string | undefined;
  const fetch = async (_url, request) => {
    body = request.body;
    throw new Error("captured");
  };
  const model = modelWith({ apiKey: "none", fetch });
  const messages = await modelMessages(turns);
  await generateText({ model, messages, maxRetries: 0 }).catch((error) => {
    if (!body) throw error;
  });
  return JSON.parse(body).messages;
}

function langChain(turns) {
  return turns.flatMap(({ words, files, steps }) => [
    new HumanMessage({
      contentBlocks: [
        text(words),
        ...files.map(({ mediaType: mimeType, data, filename }) => ({
          type: mimeType.startsWith("image/") ? "image" : "file",
          mimeType,
          data,
          metadata: { filename },
        })),
      ],
    }),
    ...steps.flatMap(({ words, calls }) => [
      new AIMessage({
        content: words,
        tool_calls: calls.map(({ id, name, input }) => ({ id, name, args: input })),
      }),
      ...calls.map(({ id, output }) => new ToolMessage(output, id)),
    ]),
  ]);
}

/** Each way to write a conversation, and the format that it is then read as. */
export const WRITERS = [
  ["UIMessages", "ai-sdk-ui", uiMessages],
  ["version 4's UIMessages", "ai-sdk-ui", version4],
  ["convertToModelMessages", "ai-sdk-model", modelMessages],
  [
    "OpenAI's request",
    "openai-chat",
    (turns) => requestOf((options) => createOpenAI(options).chat("gpt-4o"), turns),
  ],
  [
    "Anthropic's request",
    "anthropic",
    (turns) => requestOf((options) => createAnthropic(options)("claude-haiku-4-5"), turns),
  ],
  ["LangChain's toJSON", "langchain", langChain],
  [
    "LangChain's stored messages",
    "langchain",
    (turns) => mapChatMessagesToStoredMessages(langChain(turns)),
  ],
];
