/** One promise, broken by replacing text that occurs exactly once in a file. */
export interface Mutant {
  name: string;
  file: string;
  from: string;
  to: string;
  /** The test file that must fail. By default the simulator's, whose few fixed seeds can miss a rare case. */
  test?: string;
}

export const MUTANTS: Mutant[] = [
  // Nothing is shown before it is stored, and nothing stored is lost.
  {
    name: "send a commit before it is stored",
    file: "src/engine/commit-path.ts",
    from: "return this.#log.save(",
    to: "this.readers.publish(this.session, frame === null ? null : { seq: change.seq, events: change.events, frame, draft }); return this.#log.save(",
  },
  {
    name: "drop the partial reply",
    file: "src/core/turns/ending.ts",
    from: "!hasOutput(draft.parts)",
    to: 'outcome !== "completed" || !hasOutput(draft.parts)',
  },
  {
    name: "let the log overtake a draft",
    file: "src/storage/log.ts",
    from: "logCommits / 2",
    to: "Infinity",
  },
  {
    name: "apply a commit across a gap",
    file: "src/core/fold/reduce.ts",
    from: "commit.seq !== view.seq + 1",
    to: "false",
    test: "test/core/view/reconnect.test.ts",
  },
  {
    name: "overwrite a snapshot's state",
    file: "src/core/memory/state.ts",
    from: "if (head.statePinned)",
    to: "if (head.memory.stateId === 0)",
  },
  {
    name: "store a dry run",
    file: "src/core/turns/revert.ts",
    from: "body.dryRun === true",
    to: "false",
  },

  // A command or a report counts once, and only from the run that is live.
  {
    name: "run a retried command again",
    file: "src/core/commands/apply.ts",
    from: "records.commands.get(id)",
    to: "undefined",
  },
  {
    name: "take output from a revoked run",
    file: "src/core/commands/reports.ts",
    from: "report.epoch === liveEpoch(change.head)",
    to: "liveEpoch(change.head) !== null",
    test: "test/core/reports.test.ts",
  },
  {
    name: "take a repeated batch",
    file: "src/core/turns/lease.ts",
    from: "if (batch <= lease.batch) return false;",
    to: "",
  },

  // A crash is noticed, and the model is told of it.
  {
    name: "set no alarm for a running turn",
    file: "src/core/jobs/alarm.ts",
    from: "now + settings.watchIntervalMs",
    to: "null",
  },
  {
    name: "continue without a budget",
    file: "src/core/turns/recovery.ts",
    from: "retries < limits.retries",
    to: "true",
  },
  {
    name: "hide an interruption from the model",
    file: "src/core/turns/ending.ts",
    from: 'if (outcome !== "completed") addNote(',
    to: 'if (outcome === "failed") addNote(',
  },
  {
    name: "drop a job that failed",
    file: "src/core/jobs/jobs.ts",
    from: "FIXED_LIMITS.giveUpMs",
    to: "0",
  },

  // An effect is not repeated or forgotten, and an approved call is not dropped.
  {
    name: "call an interrupted effect failed",
    file: "src/core/calls/ledger.ts",
    from: '}, "unknown")',
    to: '}, "failed")',
  },
  {
    name: "run an unknown effect again",
    file: "src/core/calls/repeats.ts",
    from: '{ action: "confirm", key: unknownId }',
    to: '{ action: "run", key: unknownId }',
    test: "test/engine/repeats.test.ts",
  },
  {
    name: "run a done effect again",
    file: "src/core/calls/repeats.ts",
    from: 'planFor("replay", next)',
    to: 'planFor("run", next)',
    test: "test/engine/repeats.test.ts",
  },
  {
    name: "call an effect that threw failed",
    file: "src/runners/tools.ts",
    from: 'return kind !== "pure";',
    to: "return false;",
    test: "test/engine/repeats.test.ts",
  },
  {
    name: "hide forgotten effects from the model",
    file: "src/core/calls/effect-notes.ts",
    from: "head.needsEffectsNote = true;",
    to: "",
  },
  {
    name: "drop an approved call in a crash",
    file: "src/core/calls/closing.ts",
    from: 'outcome !== "stopped"',
    to: "false",
    test: "test/engine/support/approved-calls.test.ts",
  },

  // The model is told what it is not given, and no input can pose as a note.
  {
    name: "keep a cut from the model",
    file: "src/core/context/given-messages.ts",
    from: "const lead = plan.start > 0",
    to: "const lead = plan.start < 0",
    test: "test/engine/memory/summaries.test.ts",
  },
  {
    name: "let an input pose as a note",
    file: "src/core/context/given-messages.ts",
    from: "text: disarm(part.text)",
    to: "text: part.text",
    test: "test/engine/memory/prompts.test.ts",
  },

  // People see and do only what their role allows, and what is erased is gone.
  {
    name: "keep a removed member's socket",
    file: "src/core/access/members.ts",
    from: "change.head.accessSeq = change.seq;",
    to: "",
  },
  {
    name: "let another team's operator in",
    file: "src/core/session/access.ts",
    from: " && team === head.team.id",
    to: "",
    test: "test/engine/support/roles.test.ts",
  },
  {
    name: "show a customer a tool's input",
    file: "src/core/view/outside.ts",
    from: "{ ...named, state, ...asks }",
    to: "{ ...named, state, input: part.input, ...asks }",
    test: "test/engine/support/secrets.test.ts",
  },
  {
    name: "serve an outside reader any file",
    file: "src/core/files/readable.ts",
    from: "if (!outsider) return true;",
    to: "return true;",
    test: "test/engine/files/store.test.ts",
  },
  {
    name: "keep an erased message in the log",
    file: "src/core/access/erasure.ts",
    from: "change.dropsLog = true;",
    to: "",
    test: "test/engine/support/team-list.test.ts",
  },

  // A stop reaches the whole tree.
  {
    name: "answer a stop before the grandchildren have stopped",
    file: "src/engine/tree.ts",
    from: "await this.untilChildrenStop();",
    to: "",
    test: "test/engine/waits/tree-faults.test.ts",
  },
  {
    name: "start an effect on an old clearance",
    file: "src/engine/tree.ts",
    from: "askedAt >= FIXED_LIMITS.clearanceMs",
    to: "askedAt >= Infinity",
    test: "test/engine/waits/tree-faults.test.ts",
  },
];
