import { jsonIn } from "../core/protocol/json.ts";

type Fields = Record<string, unknown>;

/** A server-sent event that only adds text to one part of a reply. */
export interface DeltaEvent {
  /** Equal for two events that differ in nothing but their text. */
  key: string;
  text: string;
  /** The same event, with other text. */
  write(text: string): string;
}

/** The object that holds an event's text, and the text's name in it. */
type Place = [holder: Fields, name: string];

/** At most a name, and one line of data. An id, a comment or a second line is not understood. */
const EVENT = /^((?:event:[^\r\n]*\r?\n)?data: ?)(\{[^\r\n]*)\r?\n\r?\n$/;

const CHAT_FIELDS = [
  "choices",
  "id",
  "object",
  "created",
  "model",
  "provider",
  "service_tier",
  "system_fingerprint",
];
const CHAT_TEXTS = ["content", "reasoning_content", "reasoning"];

const RESPONSES_FIELDS = [
  "type",
  "delta",
  "item_id",
  "output_index",
  "content_index",
  "summary_index",
];
const RESPONSES_TYPES: unknown[] = [
  "response.output_text.delta",
  "response.reasoning_text.delta",
  "response.reasoning_summary_text.delta",
  "response.function_call_arguments.delta",
];

const ANTHROPIC_TEXTS = new Map<unknown, string>([
  ["text_delta", "text"],
  ["thinking_delta", "thinking"],
  ["input_json_delta", "partial_json"],
]);

/**
 * Reads one whole event of OpenAI Chat, OpenAI Responses or Anthropic. It gives null for an event
 * that says anything besides its text, since joining would lose that: a finish, usage, a citation,
 * log probabilities, or a field that is not listed here.
 */
export function readDelta(raw: string): DeltaEvent | null {
  const [, prefix, data] = EVENT.exec(raw) ?? [];
  const event = data === undefined ? null : (jsonIn(data) as Fields | undefined);
  if (!event) return null;
  // OpenAI pads and numbers each event. Neither is part of the reply.
  const { obfuscation: _padding, sequence_number, ...fields } = event;
  const place = inChat(fields) ?? inResponses(fields) ?? inAnthropic(fields);
  if (!place) return null;
  const [holder, name] = place;
  const text = holder[name];
  if (typeof text !== "string" || text === "") return null;
  holder[name] = "";
  return {
    key: prefix + JSON.stringify(fields),
    text,
    write(joined) {
      holder[name] = joined;
      return `${prefix}${JSON.stringify({ ...fields, sequence_number })}\n\n`;
    },
  };
}

function inChat(event: Fields): Place | null {
  const choice = single(event.choices);
  if (!saysOnly(choice, ["index", "delta"]) || !saysOnly(event, CHAT_FIELDS)) return null;
  const { delta } = choice;
  for (const name of CHAT_TEXTS) {
    if (saysOnly(delta, ["role", name]) && !isEmpty(delta[name])) return [delta, name];
  }
  if (!saysOnly(delta, ["role", "tool_calls"])) return null;
  const call = single(delta.tool_calls);
  return saysOnly(call, ["index", "type", "function"]) && saysOnly(call.function, ["arguments"])
    ? [call.function, "arguments"]
    : null;
}

function inResponses(event: Fields): Place | null {
  return RESPONSES_TYPES.includes(event.type) && saysOnly(event, RESPONSES_FIELDS)
    ? [event, "delta"]
    : null;
}

function inAnthropic(event: Fields): Place | null {
  const { type, delta } = event;
  if (type !== "content_block_delta" || !saysOnly(event, ["type", "index", "delta"])) return null;
  const name = ANTHROPIC_TEXTS.get(Object(delta).type);
  return name && saysOnly(delta, ["type", name]) ? [delta, name] : null;
}

/** Whether this is an object in which every field but those named is empty. */
function saysOnly(value: unknown, names: string[]): value is Fields {
  if (typeof value !== "object" || value === null) return false;
  for (const name in value) {
    if (!names.includes(name) && !isEmpty((value as Fields)[name])) return false;
  }
  return true;
}

function isEmpty(value: unknown): boolean {
  if (value === undefined || value === null || value === "") return true;
  return typeof value === "object" && Object.keys(value).length === 0;
}

function single(list: unknown): unknown {
  return Array.isArray(list) && list.length === 1 ? list[0] : undefined;
}
