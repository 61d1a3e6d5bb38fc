import type { UIMessage } from "ai";
import type { SummaryRequest } from "../core/context/summary-request.ts";
import type { DocumentReader } from "../core/files/documents.ts";
import type {
  HookEvent,
  StepAdmission,
  TeamPlace,
  TurnEnding,
  Usage,
  User,
} from "../core/protocol/types.ts";
import type { Settings } from "../core/session/head.ts";
import type { DispatchTarget } from "../runners/dispatch.ts";
import { summarizeWith } from "../runners/summarize.ts";
import type { Reply } from "../runners/turn.ts";
import type { Admission, Namespace, SessionDefinition } from "./options.ts";
import { checkSessionOptions, withDefaultLimits } from "./options.ts";

/** A session's options as the engine uses them: complete, and bound to the environment. */
export interface Configuration {
  settings: Settings;
  hooks: Hooks;
  runs: RunSettings;
  directory?: () => Namespace;
}

/** The application's code that may await. */
export interface Hooks {
  admit?(user: User, command: Admission): unknown;
  admitStep?(user: User, step: StepAdmission): unknown;
  onTurnEnd?(ending: TurnEnding): unknown;
  summarize?(request: SummaryRequest, signal: AbortSignal): Promise<{ text: string; usage: Usage }>;
  onEvent?(event: HookEvent): unknown;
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
      hasDirectory: directory !== undefined,
      hasTurnEndHook: onTurnEnd !== undefined,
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
  };
}

/** What `teams` said, held to its type. If it throws, the user is in no team. */
export function placeBy(ask: () => TeamPlace): TeamPlace {
  try {
    const { team, operator } = ask();
    const isNamed = typeof team === "string" && team !== "";
    return { team: isNamed ? team : null, operator: isNamed && operator === true };
  } catch {
    return { team: null, operator: false };
  }
}
