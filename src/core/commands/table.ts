import type { UIMessage } from "ai";
import type * as z from "zod";
import type { Page, Receipt, TurnAnswer, View } from "../protocol/types.ts";
import { CONTEXT_COMMANDS } from "./context-commands.ts";
import { QUERIES } from "./queries.ts";
import { RECOVERY_COMMANDS } from "./recovery-commands.ts";
import type { CommandRow, QueryRow, Signature } from "./row.ts";
import { SESSION_COMMANDS } from "./session-commands.ts";
import { SUPPORT_COMMANDS } from "./support-commands.ts";
import { TURN_COMMANDS } from "./turn-commands.ts";
import { WORKSPACE_COMMANDS } from "./workspace-commands.ts";

/** Every command that a user can give, on any transport. All their types follow from this. */
export const COMMANDS = {
  ...SESSION_COMMANDS,
  ...TURN_COMMANDS,
  ...RECOVERY_COMMANDS,
  ...CONTEXT_COMMANDS,
  ...SUPPORT_COMMANDS,
  ...WORKSPACE_COMMANDS,
};

export type CommandType = keyof typeof COMMANDS;
export type QueryType = keyof typeof QUERIES;

export type CommandBody<T extends CommandType> = z.infer<(typeof COMMANDS)[T]["body"]>;

/** A command as a caller writes it. Give an `id` to make a retry safe. */
export type Command<T extends CommandType = CommandType> = {
  [K in T]: { type: K; id?: string; traceparent?: string } & Fields<CommandBody<K>>;
}[T];

export type Query<T extends QueryType = QueryType> = {
  [K in T]: { type: K } & Fields<z.infer<(typeof QUERIES)[K]["body"]>>;
}[T];

/** zod types an empty strict object as one whose every key is `never`, `type` included. */
type Fields<Body> = string extends keyof Body ? unknown : Body;

export type CommandResults<State = unknown, M extends UIMessage = UIMessage> = {
  [T in CommandType]: Typed<z.infer<(typeof COMMANDS)[T]["answer"]>, State, M>;
};

export type QueryResults<State = unknown, M extends UIMessage = UIMessage> = {
  [T in QueryType]: Typed<z.infer<(typeof QUERIES)[T]["answer"]>, State, M>;
};

/** Commands and reads on one session, as one user. A refusal is thrown as a `StetError`. */
export interface SessionCalls<State = unknown, M extends UIMessage = UIMessage> {
  command<C extends Command>(command: C): Promise<CommandResults<State, M>[C["type"]]>;
  query<Q extends Query>(query: Q): Promise<QueryResults<State, M>[Q["type"]]>;
}

/** An answer, with the application's types for state and messages put in. */
type Typed<Answer, State, M extends UIMessage> = string extends keyof Answer
  ? Answer
  : Answer extends View
    ? View<State, M>
    : Answer extends Page
      ? Page<M>
      : Answer extends TurnAnswer
        ? TurnAnswer<M>
        : Answer extends Receipt & { state: unknown }
          ? Receipt & { state: State }
          : Answer;

export function commandRow(type: CommandType): CommandRow {
  return COMMANDS[type] as Signature<unknown, unknown> as CommandRow;
}

export function queryRow(type: QueryType): QueryRow {
  return QUERIES[type] as Signature<unknown, unknown> as QueryRow;
}
