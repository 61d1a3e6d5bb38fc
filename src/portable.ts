// The part of `stet` that loads on any runtime.
export { type SessionHandle, sessionHandle } from "./actors/handle.ts";
export { type Placement, placed } from "./actors/placement.ts";
export { type AgentOptions, agentReply } from "./adapters/agent/agent-reply.ts";
export type { Command } from "./core/commands/table.ts";
export { StetError } from "./core/protocol/errors.ts";
export type { Trace } from "./core/protocol/otlp.ts";
export type {
  Activity,
  Context,
  Effect,
  Feedback,
  Hold,
  HookEvent,
  Input,
  Message,
  Receipt,
  Schedule,
  Snapshot,
  StepAdmission,
  TeamPlace,
  Turn,
  TurnAnswer,
  TurnEnding,
  Usage,
  User,
  View,
  Wait,
} from "./core/protocol/types.ts";
export type { WorkspaceFile } from "./core/protocol/workspace.ts";
export type { Admission, SessionOptions, SubAgent } from "./engine/options.ts";
export type { RouteOptions } from "./routes/api.ts";
export { bearerToken, type JwtOptions, jwtAuth } from "./routes/auth.ts";
export type { Reply, ReplyTurn } from "./runners/turn.ts";
export { signedWebhook, type WebhookTarget } from "./runners/webhook.ts";
export { type WorkspaceTools, workspaceTools } from "./runners/workspace-tools.ts";
export { sessionRoutes } from "./session-routes.ts";
