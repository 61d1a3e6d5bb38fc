export type { Command, CommandResults, Query, QueryResults } from "../core/commands/table.ts";
export { type ErrorBody, type ErrorCode, StetError } from "../core/protocol/errors.ts";
export { isFiring } from "../core/protocol/firings.ts";
export type { Trace } from "../core/protocol/otlp.ts";
export type {
  Activity,
  Approval,
  Context,
  ContextDetail,
  Effect,
  EffectStatus,
  Feedback,
  Hold,
  Input,
  LeftOutReason,
  Member,
  Message,
  ParkedDetails,
  Part,
  Receipt,
  Recovery,
  Role,
  Schedule,
  SessionSummary,
  Share,
  Snapshot,
  Turn,
  TurnAnswer,
  TurnContext,
  Usage,
  View,
  Wait,
} from "../core/protocol/types.ts";
export type {
  FileChange,
  FileDifference,
  PathChange,
  WorkspaceFile,
  WorkspaceSummary,
} from "../core/protocol/workspace.ts";
export { createChatTransport, type StetChatTransport } from "./chat-transport.ts";
export { type Client, createClient, type Imported } from "./client.ts";
export type { ConnectionStatus } from "./connection.ts";
export type { ClientOptions } from "./endpoint.ts";
export type { FileSource, UploadOptions } from "./files.ts";
export type {
  DataChunk,
  LiveSession,
  SessionActions,
  SessionOptions,
  SessionValue,
} from "./live-session.ts";
export type { PendingSend, SendInput } from "./pending.ts";
export { inReadingOrder } from "./reading-order.ts";
export type { SendStorage } from "./send-storage.ts";
export type { ListOptions, LiveSessionList, SessionListValue } from "./session-list.ts";
export type { LiveWorkspace, WorkspaceActions, WorkspaceValue } from "./workspace.ts";
