export { StetError } from "../../core/protocol/errors.ts";
export type { Reply, ReplyTurn } from "../turn.ts";
export { type WorkspaceTools, workspaceTools } from "../workspace-tools.ts";
export { createRunner, type Runner, type RunnerOptions } from "./runner.ts";
