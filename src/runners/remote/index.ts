export { StetError } from "../../core/protocol/errors.ts";
export type { Reply, ReplyTurn } from "../turn.ts";
export { createRunner, type Runner, type RunnerOptions } from "./runner.ts";
