import { asSchema, type Tool, type ToolSet } from "ai";
import { mapToolResultOutput } from "ai/internal";
import { validModelOutput, withReadableFiles } from "../core/context/results.ts";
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
 * The tool's code is not available when a client's result is stored, so its `toModelOutput` is applied here.
 */
export async function convertClientResults(
  prompt: CallPrompt,
  tools: ToolSet,
): Promise<CallPrompt> {
  if (!Object.values(tools).some(({ toModelOutput }) => toModelOutput)) return prompt;
  const parts = prompt.flatMap((message): CallPart[] =>
    message.role === "system" ? [] : message.content,
  );
  const inputs = new Map<string, unknown>();
  const outputs = new Map<string, unknown>();
  for (const part of parts) {
    if (part.type === "tool-call") inputs.set(part.toolCallId, part.input);
    if (part.type !== "tool-result" || !Object.hasOwn(tools, part.toolName)) continue;
    const { toolCallId, toolName, output } = part;
    if (output.type !== "json" && output.type !== "text") continue;
    const result = { toolCallId, input: inputs.get(toolCallId), output: output.value };
    outputs.set(toolCallId, await convertForModel(tools[toolName] as Tool, result));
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
