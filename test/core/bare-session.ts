import { applyCommand, checkCommand } from "../../src/core/commands/apply.ts";
import { applyReport } from "../../src/core/commands/reports.ts";
import type { View } from "../../src/core/protocol/types.ts";
import { checkRunner } from "../../src/core/turns/recovery.ts";
import { viewOf } from "../../src/core/view/read.ts";
import { CommitPath } from "../../src/engine/commit-path.ts";
import { configure } from "../../src/engine/configuration.ts";
import type { SessionOptions } from "../../src/engine/options.ts";
import { Database } from "../simulator/database.ts";
import type { Json } from "../support/caller.ts";

export const caller = { user: { id: "ann" } };

/** The rules on real SQL, with no host, runner or clock. The test speaks for each of those. */
export function bareSession(options: SessionOptions = {}) {
  const sql = Database.open("session", false);
  let ids = 0;
  let now = 1;
  const platform = { sql, now: () => now, newId: () => `id${++ids}`, setAlarm() {}, log() {} };
  const wake = () => new CommitPath(platform, configure(options, {}).settings, () => {});
  const path = wake();
  const give = (command: Json): Json => {
    const request = { sessionId: "s", caller, id: platform.newId(), command };
    return path.commit((change) => applyCommand(change, checkCommand(change, request)));
  };
  give({ type: "create" });
  return {
    path,
    give,
    /** From the newest run, unless the report names another epoch. */
    report: (report: Json): Json =>
      path.commit((change) => applyReport(change, null, { epoch: change.head.epoch, ...report })),
    crash: () => path.commit((change) => checkRunner(change, null)),
    /** Lets time pass, and then checks the runner as the alarm would. */
    wait(ms: number, heldEpoch: number | null) {
      now += ms;
      path.commit((change) => checkRunner(change, heldEpoch));
    },
    reload: (): View => JSON.parse(JSON.stringify(viewOf(wake().session, caller))),
    release: () => sql.release(),
  };
}
