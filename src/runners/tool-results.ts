import { asSchema, type Tool, type ToolSet, type UIMessage } from "ai";
import { mapToolResultOutput } from "ai/internal";
import {
  recordOf,
  resultOf,
  textOfOutput,
  validModelOutput,
  withNote,
  withReadableFiles,
} from "../core/context/results.ts";
import { isToolPart, toolCallOf } from "../core/fold/tool-parts.ts";
import { toJsonValue } from "../core/protocol/json.ts";
import { withMcpFiles } from "../core/protocol/mcp.ts";
import { type CallPart, type CallPrompt, mapParts } from "./model-types.ts";

/** The tool has run, so a result that is not JSON is replaced rather than called a failure. */
export function storable(output: unknown): unknown {
  try {
    return toJsonValue(output);
  } catch {
    const message = "The tool ran, but its result could not be stored as JSON.";
    return { error: { code: "invalid", message } };
  }
}

/** If the tool's own conversion fails, the model gets the result as it is. */
export async function convertForModel(
  tool: Tool,
  result: { toolCallId: string; input: unknown; output: unknown },
): Promise<unknown> {
  try {
    return (
      tool.toModelOutput &&
      withMcpFiles(result.output, toJsonValue(await tool.toModelOutput(result)))
    );
  } catch {
    return undefined;
  }
}

/**
 * The tool's code is not available when the result of a client, a job or a child is stored, so its `toModelOutput`
 * is applied here. `messages` are those that the prompt was made from.
 */
export async function convertOutsideResults(
  prompt: CallPrompt,
  messages: UIMessage[],
  tools: ToolSet,
): Promise<CallPrompt> {
  const converting = new Map(Object.entries(tools).filter(([, tool]) => tool.toModelOutput));
  if (converting.size === 0) return prompt;
  // A call's id can differ in the prompt, so a deferred result is found by its tool and its text.
  const keyOf = (toolName: string, output: { type: string }): string =>
    `${toolName} ${textOfOutput(output)}`;
  const deferred = new Map(
    messages
      .flatMap(({ parts }) => parts.filter(isToolPart).filter((part) => recordOf(part).deferred))
      .map((part) => [keyOf(toolCallOf(part).toolName, resultOf(part)), part]),
  );
  if (deferred.size === 0 && ![...converting.values()].some(isRunByClient)) return prompt;
  const parts = prompt.flatMap((message): CallPart[] =>
    message.role === "system" ? [] : message.content,
  );
  const inputs = new Map<string, unknown>();
  const outputs = new Map<string, unknown>();
  for (const part of parts) {
    if (part.type === "tool-call") inputs.set(part.toolCallId, part.input);
    if (part.type !== "tool-result") continue;
    const tool = converting.get(part.toolName);
    if (!tool) continue;
    const { toolCallId, toolName, output } = part;
    const stored = deferred.size > 0 ? deferred.get(keyOf(toolName, output)) : undefined;
    const isFromClient = isRunByClient(tool) && (output.type === "json" || output.type === "text");
    if (!stored && !isFromClient) continue;
    const result = stored ? stored.output : Reflect.get(output, "value");
    const modelOutput = await convertForModel(tool, {
      toolCallId,
      input: inputs.get(toolCallId),
      output: result,
    });
    const note = stored && recordOf(stored).deferred?.note;
    outputs.set(toolCallId, note ? withNote({ output: result, modelOutput }, note) : modelOutput);
  }
  return mapParts(prompt, (part) => {
    const output = part.type === "tool-result" && validModelOutput(outputs.get(part.toolCallId));
    return output
      ? {
          ...part,
          output: mapToolResultOutput({ output: withReadableFiles(output), downloadedAssets: {} }),
        }
      : part;
  });
}

/** The AI SDK's own conversion forbids keys that the schema would allow, so the schema's comes first. */
export async function outputJsonSchema({
  outputSchema,
}: Tool): Promise<Record<string, unknown> | undefined> {
  try {
    const own = Object(outputSchema)["~standard"]?.jsonSchema?.input({ target: "draft-2020-12" });
    return outputSchema && (own ?? (await asSchema(outputSchema).jsonSchema));
  } catch {
    return undefined;
  }
}

export function isRunByClient(tool: Tool): boolean {
  return !tool.execute && !(tool.type === "provider" && tool.isProviderExecuted);
}
