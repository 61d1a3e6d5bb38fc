import { streamText } from "ai";
import {
  agentReply,
  defineSession,
  type Reply,
  type SessionOptions,
  signedWebhook,
} from "../index.ts";
import { officeReader } from "../office/index.ts";
import { type Config, type Env, needed, notBoth, readConfig } from "./config.ts";
import { demoSummarizer } from "./demo-model.ts";
import { chooseModel, chooseModels } from "./model.ts";
import { objectsOf } from "./objects.ts";
import { takeQuota, tokenBudget } from "./quota.ts";
import { chooseTeams } from "./teams.ts";
import { agentTools, childTools, type State, toolApproval } from "./tools.ts";

type Options = SessionOptions<Env, State>;

/** It never varies, so that each prompt begins with the one before it and stays in the cache. */
const INSTRUCTIONS =
  "You are a helpful assistant. Answer in Markdown. Use a tool only when the user asks for what it does.";
const CHILD_INSTRUCTIONS =
  "Another agent has given you this task. Do it, and answer with the result alone: only your last message reaches that agent.";
const DEFAULT_STEPS = 25;

/** Work with files or children takes more steps than a chat does. */
const AGENT_STEPS = 200;
const DAY_MS = 86_400_000;

/** Some of Workers AI's models have a window of 24,000 tokens, which the reply shares. */
const WORKERS_AI_CONTEXT_TOKENS = 20_000;

export class Session extends defineSession<Env, State>(sessionOptions) {
  /** Loses everything that is not stored, as a real crash does. Only for `npm start`. */
  simulateCrash(): void {
    if (readConfig(this.env).DEV_USER) this.ctx.abort("Simulated crash");
  }
}

/** Throws `unavailable` if the variables do not add up. */
export function sessionOptions(env: Env): Options {
  const config = readConfig(env);
  const { directory, quotas } = objectsOf(env, config);
  return {
    ...replier(config, env),
    contextTokens:
      config.CONTEXT_TOKENS ??
      (config.MODEL.startsWith("workers-ai/") ? WORKERS_AI_CONTEXT_TOKENS : undefined),
    summarize: summarizer(config, env),
    documents: officeReader,
    initialState: { notes: [] },
    limits: {
      steps:
        config.MAX_STEPS ??
        (config.WORKSPACE === "on" || config.SUBAGENTS === "on" ? AGENT_STEPS : DEFAULT_STEPS),
      retryMs:
        config.RETRY_SECONDS === undefined ? undefined : Math.round(config.RETRY_SECONDS * 1000),
    },
    ...(config.TOKENS_PER_DAY > 0 && tokenBudget(quotas, config.TOKENS_PER_DAY)),
    recovery: config.RECOVERY,
    snapshotEvery: config.SNAPSHOT_EVERY,
    directory: () => directory,
    teams: chooseTeams(config),
    approvalTimeoutMs: config.APPROVAL_TIMEOUT_SECONDS * 1000 || undefined,
    retentionMs: config.RETENTION_DAYS * DAY_MS || undefined,
    onEvent: webhook(config),
    traces: {
      url: config.OTEL_EXPORTER_OTLP_ENDPOINT?.replace(/\/?$/, "/v1/traces"),
      headers: config.OTEL_EXPORTER_OTLP_HEADERS,
    },
    admit: async (user, command) => {
      const limit = config.TURNS_PER_MINUTE;
      if (limit > 0) await takeQuota(quotas, user.id, command, limit);
    },
  };
}

function webhook(config: Config): Options["onEvent"] {
  const url = config.WEBHOOK_URL;
  if (!url) return undefined;
  return signedWebhook({ url, secret: needed(config, "WEBHOOK_SECRET", "WEBHOOK_URL") });
}

function replier(config: Config, env: Env): Pick<Options, "reply" | "runners" | "agents"> {
  notBoth(config, "AGENT_URL", "RUNNER_DISPATCH_URL");
  if (config.AGENT_URL) {
    const { AGENT_URL: url, AGENT_PROTOCOL: protocol } = config;
    return { reply: agentReply({ url, protocol, fetcher: through(env.AGENT) }) };
  }
  if (config.RUNNER_DISPATCH_URL) {
    const secret = needed(config, "RUNNER_SECRET", "RUNNER_DISPATCH_URL");
    const publicUrl = needed(config, "PUBLIC_URL", "RUNNER_DISPATCH_URL");
    const apiUrl = `${publicUrl.replace(/\/$/, "")}/api`;
    const fetcher = through(env.RUNNER);
    return { runners: { dispatchUrl: config.RUNNER_DISPATCH_URL, secret, apiUrl, fetcher } };
  }
  const child = { reply: modelReply(config, env, true), initialState: { notes: [] } };
  return {
    reply: modelReply(config, env, false),
    ...(config.SUBAGENTS === "on" && { agents: { assistant: child } }),
  };
}

/** A plain variable that happens to have the binding's name is no binding. */
function through(binding: Fetcher | undefined): (() => Fetcher) | undefined {
  return typeof binding?.fetch === "function" ? () => binding : undefined;
}

/** An agent's or a runner's real conversation is not left to the demo's script unless that is asked for. */
function summarizer(config: Config, env: Env): Options["summarize"] {
  const isElsewhere = config.AGENT_URL || config.RUNNER_DISPATCH_URL;
  const name =
    config.SUMMARY_MODEL ?? (isElsewhere && config.MODEL === "demo" ? "off" : config.MODEL);
  if (name === "off") return undefined;
  return name === "demo" ? demoSummarizer : chooseModel(name, { config, env });
}

function modelReply(config: Config, env: Env, isChild: boolean): Reply<Env, State> {
  // Making one now shows a missing variable before any turn depends on it.
  chooseModels({ config, env });
  const offered = {
    notifyUrl: config.NOTIFY_URL,
    hasTeams: chooseTeams(config) !== undefined,
    hasWorkspace: config.WORKSPACE === "on",
    hasSubagents: config.SUBAGENTS === "on",
  };
  return (turn) =>
    streamText({
      model: turn.model(chooseModels({ config, env, turn })),
      maxOutputTokens: config.MAX_OUTPUT_TOKENS,
      instructions: isChild ? CHILD_INSTRUCTIONS : INSTRUCTIONS,
      messages: turn.prompt,
      tools: isChild ? childTools(turn, offered) : agentTools(turn, offered),
      toolApproval,
      // `limits.steps` ends a turn that goes on too long, and says so.
      stopWhen: () => false,
      abortSignal: turn.signal,
      // The default prints the error whole. The session logs it without its words (A7).
      onError() {},
    });
}
