import type { Refusal } from "../core/protocol/reports.ts";

/** What a provider's error means. Only a refusal of the prompt can change the context (R3). */
export type ErrorClass =
  { kind: "temporary" | "final"; about?: never } | { kind: "refusal"; about: Refusal };

/** One request is over the allowance for a minute. It comes as a 429, but waiting will not help. */
const OVER_ALLOWANCE = /request (is )?too large|must be reduced/i;
const THROTTLED = /rate.?limit|throttl|too many requests|too many tokens(, please wait| per )/i;
const ACCOUNT =
  /credit balance|insufficient.(quota|credits|balance)|exceeded your current quota|billing|usage limit|api key/i;
const TOO_LONG =
  /context.(length|window|size)|(prompt|input) is too long|input token count|too many (input )?tokens|reduce the length/i;
const OUTAGE = /overloaded|unavailable|internal server error|timed? ?out|try again later|capacity/i;

const MEDIA = "(image|vision|multi.?modal|audio|pdf|document|file)";
const UNSUPPORTED_CONTENT = new RegExp(
  [
    `no endpoints .*support ${MEDIA}`,
    `${MEDIA}.{0,40}(not supported|unsupported|only supported)`,
    `(not|n't) support.{0,30}${MEDIA}`,
    "required for image input",
    // Workers AI's text models answer this to a message that holds a file.
    "oneOf at '/' not met",
  ].join("|"),
  "i",
);
const FILTER = /content.(filter|policy|management)|moderation|flagged|usage polic/i;

/** Statuses and AI SDK errors that blame the request. Their words only hint at which part of it. */
const REFUSING_STATUSES = [400, 415, 422];
const REFUSING_ERRORS =
  /^AI_(Download|InvalidPrompt|InvalidDataContent|UnsupportedFunctionality|MessageConversion)Error$/;
const HINTS: [RegExp, Refusal][] = [
  [/signature|thinking|reasoning_content|encrypted/i, "reasoning"],
  [/image|\bfiles?\b|\bpdf\b|document|download/i, "files"],
];

/** The error for a step that a content filter ended before it had any output. */
export const FILTERED = {
  statusCode: 400,
  name: "ContentFilter",
  message: "The provider's content filter blocked the request.",
};

/** Classifies any provider's error, whether it came as a response or inside a stream. */
export function classifyError(error: unknown): ErrorClass {
  const { status = 0, name, words, isRetryable } = readError(error);
  const refusal = (about: Refusal): ErrorClass => ({ kind: "refusal", about });
  if (OVER_ALLOWANCE.test(words)) return refusal("too-long");
  // Providers' throttling messages link to their billing pages, so throttling is looked for first.
  if (THROTTLED.test(words)) return { kind: "temporary" };
  if (status === 401 || status === 402 || ACCOUNT.test(words)) return { kind: "final" };
  if (status === 429) return { kind: "temporary" };
  if (status === 413 || TOO_LONG.test(words)) return refusal("too-long");
  const blamesRequest = REFUSING_STATUSES.includes(status) || REFUSING_ERRORS.test(name);
  if (OUTAGE.test(words) && (status === 0 || status >= 500)) return { kind: "temporary" };
  if (FILTER.test(words)) return refusal("filtered");
  if (UNSUPPORTED_CONTENT.test(words)) return refusal("files");
  if (blamesRequest) return refusal(HINTS.find(([hint]) => hint.test(words))?.[1] ?? "other");
  return { kind: isRetryable ? "temporary" : "final" };
}

export function refusalOf(error: unknown): Refusal | undefined {
  return classifyError(error).about;
}

/** How long a response's headers ask for before the next try. */
export function retryAfterMsOf(
  headers: Record<string, string> = {},
  now = Date.now(),
): number | undefined {
  const given = new Headers(Object.entries(headers).filter(([name]) => /^retry-after/i.test(name)));
  const after = given.get("retry-after") ?? "";
  const waits = [
    parseFloat(given.get("retry-after-ms") ?? ""),
    Number(after || NaN) * 1000,
    Date.parse(after) - now,
  ];
  return waits.find((ms) => ms >= 0 && Number.isFinite(ms));
}

type Fields = Record<string, unknown>;

interface ErrorFacts {
  status: number | undefined;
  name: string;
  message: string;
  /** Its message, code and type, with those of any error that it wraps. */
  words: string;
  /** Whether the AI SDK would retry it by itself, or the connection was dropped. */
  isRetryable: boolean;
}

/** Providers, gateways and the AI SDK each wrap an error in their own way. This reads all the layers. */
export function readError(error: unknown): ErrorFacts {
  const outer = typeof error === "string" ? { message: error } : fieldsOf(error);
  const data = fieldsOf(outer.data);
  const layers = [outer, fieldsOf(outer.response).error, outer.error, data.error, data].map(
    fieldsOf,
  );
  const valuesOf = (...names: string[]): unknown[] =>
    names.flatMap((name) => layers.map((layer) => layer[name]));
  const isText = (value: unknown): value is string => typeof value === "string";
  const status = valuesOf("statusCode", "status_code", "status", "code")
    .map(Number)
    .find((value) => value >= 400 && value <= 599);
  // OpenRouter says only "Provider returned error", and passes the provider's words on in `raw`.
  const passedOn = valuesOf("metadata").map((metadata) => fieldsOf(metadata).raw);
  const words = [...valuesOf("message", "code", "type", "name"), ...passedOn].filter(isText);
  const byStatus = status !== undefined && (status >= 500 || [408, 409, 429].includes(status));
  return {
    status,
    name: isText(outer.name) ? outer.name : "",
    message: valuesOf("message").find(isText) ?? "Unknown error",
    words: words.map((text) => text.slice(0, 2_000)).join("\n"),
    // workerd marks a dropped connection `retryable`.
    isRetryable: byStatus || valuesOf("isRetryable", "is_retryable", "retryable").includes(true),
  };
}

function fieldsOf(value: unknown): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : {};
}
