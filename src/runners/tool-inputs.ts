import { asSchema, isDeepEqualData, jsonSchema, type Tool, type UIMessage } from "ai";
import { isApproved } from "../core/context/call-ids.ts";
import { isToolPart, type ToolPart, toolCallOf } from "../core/fold/tool-parts.ts";
import { toJsonValue } from "../core/protocol/json.ts";

/**
 * What the model wrote for each call, beside what the tool's schema made of it. The session needs both to
 * recognise a repeated call (E6), and the AI SDK gives `execute` only the second.
 */
export class ToolInputs {
  readonly #raw = new WeakMap<object, unknown>();
  /** The calls that this run is to make because they were approved. */
  readonly #approved: ToolPart[];
  /** For such a call, its input with what JSON could not hold. */
  readonly #parsedAgain = new Map<string, unknown>();

  constructor(messages: UIMessage[]) {
    this.#approved = (messages.at(-1)?.parts ?? []).filter(isToolPart).filter(isApproved);
  }

  /** The tool's own schema, which also notes what it is given. */
  schemaOf(name: string, { inputSchema }: Tool): Tool["inputSchema"] {
    const schema = asSchema(inputSchema);
    const { validate } = schema;
    if (!validate) return inputSchema;
    return jsonSchema(() => schema.jsonSchema, {
      validate: async (raw) => {
        const result = await validate(raw);
        if (!result.success) return result;
        if (typeof result.value === "object" && result.value) this.#raw.set(result.value, raw);
        const part = this.#takeApproved(name, raw);
        if (!part) return result;
        const value = await this.#approvedInput(part, result.value, () => validate(raw));
        return { success: true, value };
      },
    });
  }

  /** An input as the session stores it, with what the model wrote if that was something else. */
  stored(input: unknown): { input: unknown; rawInput?: unknown } {
    const rawInput = this.#raw.get(Object(input));
    if (rawInput !== undefined && !survivesJson(input)) return { input: rawInput, rawInput };
    const json = toJsonValue(input);
    const isChanged = rawInput !== undefined && !isDeepEqualData(rawInput, json);
    return isChanged ? { input: json, rawInput } : { input: json };
  }

  /** What the tool is to be given for this call. */
  toRun(toolCallId: string, input: unknown): unknown {
    const parsed = this.#parsedAgain.get(toolCallId);
    this.#parsedAgain.delete(toolCallId);
    return parsed ?? input;
  }

  #takeApproved(name: string, raw: unknown): ToolPart | undefined {
    const at = this.#approved.findIndex(
      (part) =>
        toolCallOf(part).toolName === name &&
        isDeepEqualData(part.approval?.inputSchemaInput ?? part.input, raw),
    );
    return at < 0 ? undefined : this.#approved.splice(at, 1)[0];
  }

  /**
   * The AI SDK runs an approved call only if parsing it again gives the stored input. A date never equals its
   * JSON, nor one random default another, so those are compared here (E4).
   */
  async #approvedInput(part: ToolPart, parsed: unknown, parse: () => unknown): Promise<unknown> {
    const { input } = this.stored(parsed);
    const isSame = isDeepEqualData(input, part.input);
    const isRandom = async (): Promise<boolean> =>
      !isDeepEqualData(this.stored(Object(await parse()).value).input, input);
    if (!isSame && !(await isRandom())) return parsed;
    if (!isDeepEqualData(parsed, input)) this.#parsedAgain.set(part.toolCallId, parsed);
    return part.input;
  }
}

/** Whether a value's JSON identifies it. The JSON of a set, a map or a class instance may not. */
function survivesJson(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "function";
  if ("toJSON" in value || value instanceof Uint8Array) return true;
  const isPlain =
    Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
  return isPlain && Object.values(value).every(survivesJson);
}
