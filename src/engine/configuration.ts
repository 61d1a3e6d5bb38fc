import type { UIMessage } from "ai";
import type { SummaryRequest } from "../core/context/summary-request.ts";
import type { DocumentReader } from "../core/files/documents.ts";
import { StetError } from "../core/protocol/errors.ts";
import type { OtlpSpan } from "../core/protocol/otlp.ts";
import type {
  HookEvent,
  StepAdmission,
  TeamPlace,
  TurnEnding,
  Usage,
  User,
} from "../core/protocol/types.ts";
import type { Settings } from "../core/session/head.ts";
import { sendSpans } from "../runners/collector.ts";
import type { DispatchTarget } from "../runners/dispatch.ts";
import { summarizeWith } from "../runners/summarize.ts";
import type { Reply } from "../runners/turn.ts";
import {
  type Admission,
  checkSessionOptions,
  type Namespace,
  type SessionDefinition,
  type SessionOptions,
  withDefaultLimits,
} from "./options.ts";

/** A session's options as the engine uses them: complete, and bound to the environment. */
export interface Configuration {
  settings: Settings;
  hooks: Hooks;
  runs: RunSettings;
  directory?: () => Namespace;
  /** The configuration of a child that is this agent. Null is for a child that is only to be deleted. */
  ofAgent(name: string | null): Configuration;
}

/** The application's code that may await. */
export interface Hooks {
  admit?(user: User, command: Admission): unknown;
  admitStep?(user: User, step: StepAdmission): unknown;
  onTurnEnd?(ending: TurnEnding): unknown;
  summarize?(request: SummaryRequest, signal: AbortSignal): Promise<{ text: string; usage: Usage }>;
  onEvent?(event: HookEvent): unknown;
  sendSpans?(spans: OtlpSpan[]): unknown;
  documents?: DocumentReader;
}

export interface RunSettings {
  reply?: Reply;
  runners?: DispatchTarget;
  env: unknown;
  commitIntervalMs: number;
  unwatchedCommitIntervalMs: number;
}

export function configure<Env, State, M extends UIMessage>(
  definition: SessionDefinition<Env, State, M>,
  env: Env,
): Configuration {
  const options = typeof definition === "function" ? definition(env) : definition;
  if (options !== definition) checkSessionOptions(options);
  const { runners, admit, admitStep, canApprove, onTurnEnd, directory } = options;
  const { summarize, onEvent, teams, authorize, approvalTimeoutMs } = options;
  const { traces = {} } = options;
  const collector = traces.url;
  return {
    settings: {
      limits: withDefaultLimits(options.limits),
      initialState: options.initialState === undefined ? {} : options.initialState,
      autoContinue: options.recovery === "continue" && !options.reply?.actsUnasked,
      snapshotEvery: options.snapshotEvery ?? 1,
      watchIntervalMs: options.watchIntervalMs ?? 2_000,
      remote: runners
        ? { leaseMs: runners.leaseMs ?? 10_000, claimMs: runners.claimMs ?? 30_000 }
        : null,
      contextTokens: options.contextTokens ?? 100_000,
      hasSummarizer: summarize !== undefined,
      agents: Object.keys(options.agents ?? {}),
      hasDirectory: directory !== undefined,
      hasTurnEndHook: onTurnEnd !== undefined,
      hasCollector: collector !== undefined,
      tracesIncludeText: traces.includeText === true,
      hasEventHook: onEvent !== undefined,
      actsUnasked: options.reply?.actsUnasked === true,
      approvalTimeoutMs: approvalTimeoutMs === undefined ? null : Math.ceil(approvalTimeoutMs),
      retentionMs: options.retentionMs ?? null,
      expose: new Set(options.expose),
      canApprove: canApprove && ((user, call) => canApprove(user, call, env) === true),
      placeOf: teams && ((user) => placeBy(() => teams(user, env))),
      authorize:
        authorize &&
        ((user, command, role) => authorize(user, command as never, role, env) === true),
    },
    hooks: {
      documents: options.documents,
      admit: admit && ((user, command) => admit(user, command, env)),
      admitStep: admitStep && ((user, step) => admitStep(user, step, env)),
      summarize:
        summarize &&
        ((request, signal) =>
          summarizeWith(
            typeof summarize === "function" ? summarize(env) : summarize,
            request,
            signal,
            options.summaryInstructions,
          )),
      sendSpans:
        collector === undefined ? undefined : (spans) => sendSpans(collector, traces, spans),
      onEvent: onEvent && ((event) => onEvent(event, env)),
      onTurnEnd: onTurnEnd && ((ending) => onTurnEnd(ending, env)),
    },
    runs: {
      reply: options.reply as Reply | undefined,
      runners: runners && { ...runners, fetcher: runners.fetcher?.bind(undefined, env) },
      env,
      commitIntervalMs: options.commitIntervalMs ?? 100,
      unwatchedCommitIntervalMs: options.unwatchedCommitIntervalMs ?? 1_000,
    },
    directory: directory && (() => directory(env)),
    ofAgent: (name) => configure(childOptions(options as SessionOptions<Env>, name), env),
  };
}

/** Only the root is listed, expires, or calls the application's hooks (G5). A child recovers by itself (G2). */
function childOptions<Env>(root: SessionOptions<Env>, name: string | null): SessionOptions<Env> {
  const {
    reply = unknownAgent,
    limits,
    ...own
  } = new Map(Object.entries(root.agents ?? {})).get(name ?? "") ?? {};
  const { runners: _runners, initialState: _initialState, directory: _directory, ...shared } = root;
  const rootOnly = {
    admit: undefined,
    admitStep: undefined,
    onTurnEnd: undefined,
    onEvent: undefined,
    approvalTimeoutMs: undefined,
    retentionMs: undefined,
  };
  return {
    ...shared,
    ...rootOnly,
    ...own,
    reply,
    limits: { ...root.limits, ...limits },
    recovery: "continue",
    snapshotEvery: 0,
  };
}

function unknownAgent(): never {
  throw new StetError("failed_precondition", "This agent is no longer defined.");
}

/**
 * Switches a configuration to that of a child. An object learns that it is a child only from its storage or
 * its first order. The engine's parts share these objects, so they are changed in place.
 */
export function configureChild(configuration: Configuration, agent: string | null): void {
  const { settings, hooks, runs } = configuration.ofAgent(agent);
  Object.assign(configuration.settings, settings);
  Object.assign(configuration.hooks, hooks);
  Object.assign(configuration.runs, runs);
}

/** The answer of `teams`, checked against its type. If it throws, the user is in no team. */
export function placeBy(ask: () => TeamPlace): TeamPlace {
  try {
    const { team, operator } = ask();
    const isNamed = typeof team === "string" && team !== "";
    return { team: isNamed ? team : null, operator: isNamed && operator === true };
  } catch {
    return { team: null, operator: false };
  }
}
