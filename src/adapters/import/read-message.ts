import * as z from "zod";
import { refuse } from "../../core/protocol/errors.ts";
import { readContent } from "./content.ts";
import { isLangChain, readLangChain } from "./langchain.ts";
import { callsIn, openAiFields, partsAfter, partsBefore } from "./openai.ts";
import {
  addCall,
  anything,
  emptyContent,
  type Findings,
  ifValid,
  ownFields,
  roleSchema,
  type Said,
} from "./said.ts";
import { isUiMessage, readUiMessage } from "./ui-messages.ts";

const CONTENT_FIELDS = ["content", "tool_calls", "function_call", "refusal", "audio"];

const common = {
  ...ownFields,
  role: roleSchema,
  content: anything,
  type: ifValid(z.literal("message")),
};
const spoken = openAiFields.extend(common);
const answer = z.object({ ...common, parts: anything, tool_call_id: anything, name: anything });

/** Each message is read by its own shape, as a history may span two libraries or versions. */
export function readMessage(path: string, value: unknown, findings: Findings): Said | undefined {
  const raw: Record<string, unknown> = Object(value);
  if (isLangChain(raw)) return readLangChain(path, raw, findings);
  if (raw.role === "data") {
    findings.leftOut.add(path, "a message with the role data");
    return undefined;
  }
  const isTool = roleSchema.safeParse(raw.role).data === "tool";
  if (isTool && !holdsResults(raw)) return readToolMessage(path, raw, findings);
  return isUiMessage(raw) ? readUiMessage(path, raw, findings) : readPlain(path, value, findings);
}

/** OpenAI's, Anthropic's and `ModelMessage`s are all a role and `content`. Their blocks differ. */
function readPlain(path: string, value: unknown, findings: Findings): Said {
  const into = emptyContent();
  const place = { path, into, findings };
  const given = findings.leftOut.parse(path, spoken, value);
  requireContent(path, Object(value));
  into.parts = partsBefore(given);
  const calls = callsIn(given, place);
  if (calls.length > 0 || into.parts.length > 0) findings.format ??= "openai-chat";
  readContent(given.content, { ...place, path: `${path}.content` });
  into.parts = into.parts.concat(partsAfter(given));
  for (const call of calls) addCall(into, call);
  return { path, role: given.role, given, ...into };
}

/** The AI SDK's tool message is a list of results, where OpenAI's is itself one result. */
function holdsResults({ content, tool_call_id }: Record<string, unknown>): boolean {
  const { type } = Object(Object(content)[0]);
  return typeof type === "string" && /^tool[-_]/.test(type) && !tool_call_id;
}

function readToolMessage(path: string, raw: Record<string, unknown>, findings: Findings): Said {
  findings.format ??= "openai-chat";
  const given = findings.leftOut.parse(path, answer, raw);
  const field = given.parts && !given.content ? "parts" : "content";
  if (field === "content") {
    requireContent(path, raw);
    findings.leftOut.compare(`${path}.parts`, given.parts, undefined);
  }
  const callId = given.tool_call_id ?? given.name;
  const results = [{ path: `${path}.${field}`, callId, value: given[field], isContent: true }];
  return { path, role: "tool", given, ...emptyContent(), results };
}

function requireContent(path: string, raw: object): void {
  if (!CONTENT_FIELDS.some((field) => field in raw)) {
    refuse("invalid", `${path}: expected parts or content.`);
  }
}
