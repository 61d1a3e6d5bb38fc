import type { Tool } from "ai";
import { noted } from "../core/prompt/notes.ts";
import { toJsonValue } from "../core/protocol/json.ts";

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
    return tool.toModelOutput && toJsonValue(await tool.toModelOutput(result));
  } catch {
    return undefined;
  }
}

/** What the model gets of a result whose tool has no conversion, as the AI SDK would make it. */
export function plainForModel(value: unknown): { type: string; value: unknown } {
  return { type: typeof value === "string" ? "text" : "json", value };
}

/** A result for the model, with a note from the session after it. */
export function withNote(converted: unknown, note: string): unknown {
  const { type, value } = converted as ReturnType<typeof plainForModel>;
  if (type === "content") {
    return { type, value: [...(value as unknown[]), { type: "text", text: noted(note) }] };
  }
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return { type: "text", value: `${text}\n${noted(note)}` };
}
