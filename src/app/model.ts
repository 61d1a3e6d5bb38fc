import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { defaultSettingsMiddleware, type LanguageModel, wrapLanguageModel } from "ai";
import { createWorkersAI } from "workers-ai-provider";
import { type Config, type Env, misconfigured, needed, type Provider } from "./config.ts";
import { demoModel } from "./demo-model.ts";

type Model = Exclude<LanguageModel, string>;

/** What a model is made with. A turn gives its own `fetch`, and its session for the cache's sake. */
interface Setting {
  config: Config;
  env: Env;
  turn?: { fetch: typeof fetch; sessionId: string };
}

/** With stored items the prompt holds references, and a reply that was cut has none to refer to. */
const NOT_STORED = defaultSettingsMiddleware({
  settings: { providerOptions: { openai: { store: false } } },
});

const providers: Record<Provider, (id: string, setting: Setting) => Model> = {
  openai: (id, setting) =>
    wrapLanguageModel({
      model: createOpenAI(connection(setting)).responses(id),
      middleware: NOT_STORED,
    }),
  "openai-compatible": (id, { config, turn }) =>
    createOpenAICompatible({
      // `turn.model` knows by this name that OpenRouter must be asked to cache Claude's prompts.
      name:
        URL.parse(config.MODEL_BASE_URL ?? "")?.hostname === "openrouter.ai"
          ? "openrouter"
          : "openaiCompatible",
      baseURL: needed(config, "MODEL_BASE_URL", "this MODEL"),
      apiKey: config.MODEL_API_KEY,
      includeUsage: true,
      fetch: turn?.fetch,
    }).chatModel(id),
  anthropic: (id, setting) => createAnthropic(connection(setting))(id),
  "workers-ai": (id, { env, turn }) =>
    createWorkersAI({
      binding: env.AI ?? misconfigured("this MODEL needs a Workers AI binding named AI"),
    })(id, { sessionAffinity: turn?.sessionId }),
};

/** `name` is written as `MODEL` is. Throws `unavailable` if a variable that it needs is missing. */
export function chooseModel(name: string, setting: Setting): Model {
  if (name === "demo") return demoModel;
  const [provider, ...id] = name.split("/");
  return providers[provider as Provider](id.join("/"), setting);
}

/** `MODEL`, and then `FALLBACK_MODEL` if that is set. */
export function chooseModels(setting: Setting): Model[] {
  const { config } = setting;
  const first = chooseModel(config.MODEL, setting);
  if (!config.FALLBACK_MODEL) return [first];
  const MODEL_BASE_URL = config.FALLBACK_BASE_URL ?? config.MODEL_BASE_URL;
  const MODEL_API_KEY = config.FALLBACK_API_KEY ?? config.MODEL_API_KEY;
  return [
    first,
    chooseModel(config.FALLBACK_MODEL, {
      ...setting,
      config: { ...config, MODEL_BASE_URL, MODEL_API_KEY },
    }),
  ];
}

/** The vendor's own service needs a key. A gateway in front of it may hold the key itself. */
function connection({ config, turn }: Setting) {
  const { MODEL_BASE_URL: baseURL, MODEL_API_KEY: key } = config;
  const apiKey = baseURL ? (key ?? "") : needed(config, "MODEL_API_KEY", "this MODEL");
  return { baseURL, apiKey, fetch: turn?.fetch };
}
