import type {
  InferUIMessageChunk,
  InferUITool,
  ModelMessage,
  ToolSet,
  UIDataTypes,
  UIMessage,
} from "ai";
import type { InputPart, ScheduleRequest } from "../core/protocol/fields.ts";
import type { Schedule, User } from "../core/protocol/types.ts";
import type { WorkspaceFile } from "../core/protocol/workspace.ts";
import type { Model } from "./model-types.ts";

/**
 * What a tool does to the world outside the session.
 * - `effect`, the default: it is recorded, and once it may have happened only a person can repeat it.
 * - `repeatable`: it is recorded, and safe to run again under the same idempotency key.
 * - `pure`: it only reads, or only changes session state. It is not recorded.
 */
export type ToolKind = "effect" | "repeatable" | "pure";

/** The session's files. A path that leaves the workspace, or is too long, throws `invalid`. */
export interface TurnWorkspace {
  /** A file's text, or null if there is no such file. It throws `invalid` if the file is not UTF-8. */
  read(path: string): Promise<string | null>;
  readBytes(path: string): Promise<Uint8Array | null>;
  /** A file's size, version and last author, or null if there is no such file. */
  stat(path: string): Promise<WorkspaceFile | null>;
  /** Every file, or those at any depth in a folder, in order of path. */
  list(folder?: string): Promise<WorkspaceFile[]>;
  /** Finds the lines that hold some text, in the stored files. Give `next` as `after` to find more. */
  search(
    text: string,
    options?: { folder?: string; after?: string; caseSensitive?: boolean },
  ): Promise<{ matches: { path: string; line: number; text: string }[]; next?: string }>;
}

/** Changes are made in the commit that stores the tool's result. A tool that throws changes nothing. */
export interface CallWorkspace extends TurnWorkspace {
  write(path: string, content: string | Uint8Array): void;
  remove(path: string): void;
}

/** A tool with this key is `pure` unless `turn.tools` is told otherwise. */
export const PURE = Symbol("pure");

export interface Deferral {
  /** After this long with no result, the effect is unknown and the model is told. */
  timeoutMs: number;
  /** Starts the job. It reports to `POST /sessions/<turn.sessionId>/waits/<id>`, with `token` as the bearer token. */
  start(wait: { id: string; token: string }): unknown;
  /** The turn goes on at once, and the result starts a turn of its own. */
  background?: boolean;
}

/** A child's input: `text` or `parts`, as in a send. */
export interface Delegation {
  text?: string;
  parts?: InputPart[];
  /** Becomes the child's `turn.metadata`. */
  metadata?: unknown;
  background?: boolean;
}

/** What a tool can know and do while it runs. */
export interface RunningCall<State> {
  /** The same in every attempt at this turn, and in its regenerations. Pass it to the service that the tool calls. */
  readonly idempotencyKey: string;
  /** The session's state, with this call's own updates applied. */
  readonly state: State;
  /**
   * Changes the state in the commit that stores the tool's result; a tool that throws changes
   * nothing. `change` may run more than once, each time on the newest state, so keep it pure.
   */
  update(change: (state: State) => State): void;
  /** The workspace. Its `read` and `list` include this call's own writes. */
  readonly workspace: CallWorkspace;
  /** Starts a turn later, for this turn's sender. It throws a `StetError` if that is refused. */
  schedule(request: ScheduleRequest): Promise<Schedule>;
  /**
   * Hands the call's work to a job that reports back with `token`. Return the promise from `execute`:
   * it never settles here, and the model gets the result in a later run.
   */
  defer<Output = never>(request: Deferral): Promise<Output>;
  /** Hands the call's work to one of `agents`, in a child session. Return the promise, as with `defer`. */
  delegate(agent: string, task: Delegation): Promise<{ sessionId: string; text: string }>;
  /** Holds the session for an operator once this turn has ended. Only staff see the reason. */
  askForHuman(reason: string): Promise<void>;
}

/** If the message type names its tools, no other passes, and none with another input or output. */
type AsDeclared<Tools extends ToolSet, M> =
  M extends UIMessage<unknown, UIDataTypes, infer Declared>
    ? string extends keyof Declared | keyof Tools
      ? unknown
      : {
          [Name in keyof Tools]: InferUITool<Tools[Name]> extends Declared[Name & keyof Declared]
            ? unknown
            : "This tool is not as the message type declares it.";
        }
    : unknown;

/** What `reply` is given. */
export interface ReplyTurn<Env = unknown, State = unknown, M extends UIMessage = UIMessage> {
  readonly id: string;
  readonly sessionId: string;
  /** For a service that keeps its own history: the session's id, and a new one after each revert. */
  readonly threadId: string;
  /** The id of the assistant message that the output goes into. */
  readonly messageId: string;
  /** Counts from 1. It grows when the turn is continued after a crash. */
  readonly attempt: number;
  /** How many steps earlier calls of `reply` made in this turn. */
  readonly steps: number;
  /** Who sent the input, as verified at that time. */
  readonly user: User;
  /** The `metadata` that the send carried. The client chose it, so do not trust it. */
  readonly metadata: unknown;
  readonly env: Env;
  /** What the agent remembers, with notes about interruptions as user messages. */
  readonly messages: M[];
  /** The same memory, ready for a model. It is valid wherever an earlier reply was cut. */
  readonly prompt: ModelMessage[];
  readonly state: State;
  readonly workspace: TurnWorkspace;
  /** Aborted when the turn is stopped, reverted or fenced. */
  readonly signal: AbortSignal;
  /** Changes the state with the next commit of output. In a tool, use `call(options).update`. */
  update(change: (state: State) => State): void;
  /**
   * Wraps a model. Its deltas are merged early, its prompt is cached, a refused call is made again
   * with less, a failed one is retried, its usage is counted, and its errors hold no prompt or reply.
   * Of several models, each is called when those before it fail before any output.
   */
  model(model: Model | readonly Model[]): Model;
  /** Give it to a provider as its `fetch`. It joins neighbouring deltas before they are parsed. */
  readonly fetch: typeof fetch;
  /** Wraps AI SDK tools so that each call is stored before it runs. Give one kind, or one by name. */
  tools<Tools extends ToolSet>(
    tools: Tools & AsDeclared<Tools, M>,
    kinds?: ToolKind | { [Name in keyof Tools]?: ToolKind },
  ): Tools;
  /** Inside a tool's `execute`, give this its second argument. */
  call(options: { toolCallId: string }): RunningCall<State>;
}

/** The result of `streamText`, or any stream of text or of UI message chunks. */
export type ReplyOutput<M extends UIMessage = UIMessage> =
  | { readonly stream: AsyncIterable<{ type: string }> }
  | AsyncIterable<string | InferUIMessageChunk<M>>;

export type Reply<Env = unknown, State = unknown, M extends UIMessage = UIMessage> = ((
  turn: ReplyTurn<Env, State, M>,
) => ReplyOutput<M> | Promise<ReplyOutput<M>>) & {
  /** It may act before Stet hears of it, so its turns are never continued automatically (E1). */
  readonly actsUnasked?: boolean;
};
