import * as z from "zod";
import { parseAt } from "../../core/archive/reading.ts";
import { refuse } from "../../core/protocol/errors.ts";
import type { Message } from "../../core/protocol/types.ts";
import { type Call, callsIn, resultIn, saidIn } from "./openai.ts";

/** A message in the AI SDK's shape. Its parts are yet to be checked. */
export interface Said {
  /** Where it starts in the file. */
  path: string;
  role: Message["role"];
  parts: unknown[];
  /** The fields that it came with. */
  given: Record<string, unknown>;
}

/** A long run of tool calls is cut into replies of about this many parts. */
const JOINED_PARTS = 500;

const ROLES = ["user", "assistant", "system", "developer", "tool", "function"] as const;
const CONTENT_FIELDS = ["content", "tool_calls", "function_call", "refusal"];

export const messageSchema = z.looseObject({
  role: z.string().trim().toLowerCase().pipe(z.enum(ROLES)),
  parts: z.array(z.unknown()).nullish(),
});

/**
 * Brings `UIMessage`s and OpenAI-style messages to one shape. OpenAI spreads a reply over several
 * messages: its calls, their results, and what it says next. These become the steps of one.
 */
export function transcriptOf(messages: unknown[]): Said[] {
  const transcript: Said[] = [];
  const open = new Map<unknown, Call[]>();
  let calling: Said | undefined;
  for (const [index, raw] of messages.entries()) {
    const path = `messages.${index}`;
    const given = parseAt(path, messageSchema, raw);
    if (!given.parts && !CONTENT_FIELDS.some((field) => field in given)) {
      refuse("invalid", `${path}: expected parts or content.`);
    }
    if (given.role === "tool" || given.role === "function") {
      const call = open.get(given.tool_call_id ?? given.name)?.shift();
      if (call) Object.assign(call, { state: "output-available", output: resultIn(given) });
      else transcript.push(strayResult(path, given));
      continue;
    }

    const role = given.role === "developer" ? "system" : given.role;
    const calls = given.parts ? [] : callsIn(path, given);
    const parts = given.parts ?? [...saidIn(path, given), ...calls];
    // A later step may use an id again, and the result that follows is then that step's.
    for (const { toolCallId } of calls) open.set(toolCallId, []);
    for (const call of calls) open.get(call.toolCallId)?.push(call);

    let said = role === "assistant" && !given.parts ? calling : undefined;
    if (said && said.parts.length + parts.length < JOINED_PARTS) {
      said.parts.push({ type: "step-start" }, ...parts);
    } else {
      said = { path, role, parts, given };
      transcript.push(said);
    }
    calling = calls.length > 0 ? said : undefined;
  }
  return transcript;
}

/** A result whose call was cut from the history is shown, and kept from the model (P4). */
function strayResult(path: string, given: Record<string, unknown>): Said {
  const result = given.parts ?? resultIn(given);
  const text = typeof result === "string" ? result : JSON.stringify(result);
  return { path, role: "system", parts: [{ type: "text", text }], given };
}
