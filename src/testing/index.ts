export type { Command } from "../core/commands/table.ts";
export { StetError } from "../core/protocol/errors.ts";
export type {
  Effect,
  Feedback,
  Hold,
  HookEvent,
  Input,
  Message,
  Receipt,
  Schedule,
  Snapshot,
  TeamPlace,
  Turn,
  TurnAnswer,
  TurnEnding,
  User,
  View,
} from "../core/protocol/types.ts";
export type { WorkspaceFile } from "../core/protocol/workspace.ts";
export type { Admission, SessionOptions } from "../engine/options.ts";
export type { Reply, ReplyTurn } from "../runners/turn.ts";
export { type TestOptions, type TestSession, testSession } from "./test-session.ts";
