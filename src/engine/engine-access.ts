import type { User } from "../core/protocol/types.ts";
import type { CommitPath } from "./commit-path.ts";
import type { Admission } from "./options.ts";
import type { Platform } from "./platform.ts";

/** What the engine's own parts, such as jobs and forks, may use of it. `Engine` documents each member. */
export interface EngineAccess {
  readonly path: CommitPath;
  readonly platform: Platform;
  enter<T>(task: () => T): T;
  enterInOrder<T>(task: () => Promise<T>): Promise<T>;
  admit(user: User, command: Admission): Promise<void>;
}
