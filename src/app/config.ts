import * as z from "zod";
import { type Directory, type SessionObject, StetError } from "../index.ts";

/** The Worker's bindings. Its variables are read through `readConfig`, which checks them. */
export interface Env {
  SESSIONS: DurableObjectNamespace<SessionObject & { simulateCrash(): void }>;
  DIRECTORY: DurableObjectNamespace<Directory>;
  QUOTA: DurableObjectNamespace;
  AI?: Ai;
  /** Service bindings. If one is there, it carries the requests to `AGENT_URL` or `RUNNER_DISPATCH_URL`. */
  AGENT?: Fetcher;
  RUNNER?: Fetcher;
}

const PROVIDERS = ["openai", "openai-compatible", "anthropic", "workers-ai"] as const;

// biome-ignore format: one line reads better than eleven
const REGIONS = ["wnam", "enam", "sam", "weur", "eeur", "apac", "apac-ne", "apac-se", "oc", "afr", "me"] as const;

const text = z.coerce.string();
const url = z.url({ protocol: /^https?$/, error: "must be an http: or https: URL" });
const count = text.regex(/^\d{1,9}$/, "must be a whole number, 0 or more").transform(Number);
const positive = count.refine((number) => number > 0, "must be a whole number, 1 or more");
const amount = text
  .transform(Number)
  .refine((number) => number >= 0 && number < 1e9, "must be a number, 0 or more");
const oneOf = <const T extends string>(...values: T[]) =>
  z.enum(values, `must be one of ${values.join(", ")}`);

const model = z.union(
  [z.literal("demo"), z.templateLiteral([z.enum(PROVIDERS), "/", z.string().regex(/^\S+$/)])],
  `must be demo, or <provider>/<id> with one of ${PROVIDERS.join(", ")}`,
);

const list = text.transform((given) =>
  given
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean),
);

/** As OpenTelemetry defines them: `name=value`, with commas between, and each value percent-encoded. */
const headers = list
  .refine(
    (pairs) => pairs.every((pair) => /^[\w-]+\s*=([^%]|%[0-7][\da-f])*$/i.test(pair)),
    "must be name=value pairs, separated by commas",
  )
  .transform(
    (pairs) =>
      Object.fromEntries(
        pairs.map((pair) => pair.split(/\s*=\s*(.*)/s, 2).map(decodeURIComponent)),
      ) as Record<string, string>,
  );

const origins = list.refine(
  (list) => list.every((origin) => URL.parse(origin)?.origin === origin),
  "must be origins with no path, such as https://example.com, separated by commas",
);

const variables = z.object({
  MODEL: model.default("demo"),
  MODEL_BASE_URL: url.optional(),
  MODEL_API_KEY: text.optional(),
  FALLBACK_MODEL: model.optional(),
  FALLBACK_BASE_URL: url.optional(),
  FALLBACK_API_KEY: text.optional(),
  RETRY_SECONDS: amount.optional(),
  MAX_STEPS: positive.optional(),
  TOKENS_PER_DAY: count.default(0),
  CONTEXT_TOKENS: positive.optional(),
  MAX_OUTPUT_TOKENS: positive.optional(),
  SUMMARY_MODEL: z
    .union([z.literal("off"), model], "must be off, or written as MODEL is")
    .optional(),
  AGENT_URL: url.optional(),
  AGENT_PROTOCOL: oneOf("ai-sdk", "ag-ui").default("ai-sdk"),
  RUNNER_DISPATCH_URL: url.optional(),
  RUNNER_SECRET: text.optional(),
  PUBLIC_URL: url.optional(),
  RECOVERY: oneOf("manual", "continue").default("manual"),
  SNAPSHOT_EVERY: count.default(1),
  AUTH_SECRET: text.optional(),
  AUTH_JWKS_URL: url.optional(),
  AUTH_ISSUER: text.optional(),
  AUTH_AUDIENCE: text.optional(),
  AUTH_AUTHORIZED_PARTIES: list.refine(({ length }) => length > 0, "must name a party").optional(),
  AUTH_HEADER: text.regex(/^[\w-]+$/, "must be the name of a header").optional(),
  DEV_USER: text.optional(),
  ALLOWED_ORIGINS: origins.default([]),
  TURNS_PER_MINUTE: count.default(60),
  NOTIFY_URL: url.optional(),
  SUBAGENTS: oneOf("on", "off").default("off"),
  WORKSPACE: oneOf("on", "off").default("off"),
  LOCATION_HINT: oneOf(...REGIONS).optional(),
  JURISDICTION: oneOf("eu", "us", "fedramp", "fedramp-high").optional(),
  TEAM_CLAIM: text.optional(),
  OPERATOR_CLAIM: text.regex(/^[^=]+(=.+)?$/, "must be a claim's name, or name=value").optional(),
  APPROVAL_TIMEOUT_SECONDS: amount.default(0),
  RETENTION_DAYS: amount.default(0),
  OTEL_EXPORTER_OTLP_ENDPOINT: url.optional(),
  OTEL_EXPORTER_OTLP_HEADERS: headers.optional(),
  WEBHOOK_URL: url.optional(),
  WEBHOOK_SECRET: text.optional(),
});

export type Config = z.infer<typeof variables>;
export type Provider = (typeof PROVIDERS)[number];

/** An empty variable counts as unset. A refusal names the variable, and never shows its value. */
export function readConfig(env: Env): Config {
  const given = Object.entries(env).filter(([, value]) => value !== "");
  const { data, error } = variables.safeParse(Object.fromEntries(given));
  if (error) {
    misconfigured(
      error.issues.map(({ path, message }) => `${String(path[0])} ${message}`).join("; "),
    );
  }
  // Any AUTH_ name counts, so that a misspelt one closes the Worker and does not leave it open.
  const wantsAuth = given.some(([name]) => name.startsWith("AUTH_"));
  return wantsAuth ? { ...data, DEV_USER: undefined } : data;
}

/** The value of a variable that another one's value calls for. */
export function needed<Name extends keyof Config>(
  config: Config,
  name: Name,
  by: string,
): NonNullable<Config[Name]> {
  return config[name] ?? misconfigured(`${by} needs ${name}`);
}

export function notBoth(config: Config, first: keyof Config, second: keyof Config): void {
  if (config[first] && config[second]) misconfigured(`set ${first} or ${second}, not both`);
}

export function misconfigured(problem: string): never {
  throw new StetError("unavailable", `The Worker is misconfigured: ${problem}.`);
}
