/** One rule, broken by replacing text that occurs exactly once in a file. */
export interface Mutant {
  name: string;
  file: string;
  from: string;
  to: string;
  /** The test file that must fail. By default the simulator's, whose few fixed seeds can miss a rare case. */
  test?: string;
}

const RULES = "src/core/rules";

export const MUTANTS: Mutant[] = [
  {
    name: "send before commit",
    file: "src/engine/commit-path.ts",
    from: "return this.#log.save(",
    to: "this.readers.publish(this.session, change, frame); return this.#log.save(",
  },
  {
    name: "keep a refused change in memory",
    file: "src/engine/commit-path.ts",
    from: "if (error === ROLL_BACK) return result;",
    to: "if (error === ROLL_BACK) return result; this.#saved.head = change.head;",
  },
  {
    name: "store a dry run",
    file: `${RULES}/revert.ts`,
    from: "change.dryRun = body.dryRun === true;",
    to: "",
  },
  {
    name: "skip the fence",
    file: "src/core/commands/reports.ts",
    from: "report.epoch === liveEpoch(change.head)",
    to: "liveEpoch(change.head) !== null",
    test: "test/core/rules/rules.test.ts",
  },
  {
    name: "drop the idempotency lookup",
    file: "src/core/commands/apply.ts",
    from: "records.commands.get(id)",
    to: "undefined",
  },
  {
    name: "take a repeated batch",
    file: `${RULES}/lease.ts`,
    from: "if (batch <= lease.batch) return false;",
    to: "",
  },
  {
    name: "let a late stop end a later turn",
    file: `${RULES}/inputs.ts`,
    from: "(turnId ?? turn.id) !== turn.id",
    to: "false",
  },
  {
    name: "set no alarm for a running turn",
    file: "src/core/rules/alarm.ts",
    from: "now + settings.watchIntervalMs",
    to: "null",
  },
  {
    name: "never clear the alarm",
    file: "src/core/rules/alarm.ts",
    from: "liveEpoch(head) === null ? null : ",
    to: "",
  },
  {
    name: "miss a lost run",
    file: `${RULES}/recovery.ts`,
    from: 'if (trouble === "lost") crash(change, RUN_LOST);',
    to: 'if (trouble === "lost") return;',
  },
  {
    name: "call a live lease a crash",
    file: `${RULES}/lease.ts`,
    from: "lease.holder.expiresAt = now + leaseMs",
    to: "lease.holder.expiresAt ||= now + leaseMs",
  },
  {
    name: "continue without a budget",
    file: `${RULES}/recovery.ts`,
    from: "autoContinue && inBudget",
    to: "autoContinue",
  },
  {
    name: "let the ring overtake a draft",
    file: "src/storage/log.ts",
    from: "seq - replayAfter >= logCommits / 2",
    to: "false",
  },
  {
    name: "drop the partial reply",
    file: `${RULES}/turns.ts`,
    from: "if (!hasOutput(draft.parts))",
    to: 'if (outcome !== "completed" || !hasOutput(draft.parts))',
  },
  {
    name: "hide an interruption from the model",
    file: `${RULES}/turns.ts`,
    from: 'if (outcome !== "completed") addNote(',
    to: 'if (outcome === "failed") addNote(',
  },
  {
    name: "leave a call without a result",
    file: `${RULES}/turns.ts`,
    from: "closeOpenParts(change);",
    to: "",
  },
  {
    name: "run an unknown effect again",
    file: `${RULES}/calls.ts`,
    from: 'record?.effect.status === "unknown" && !mayRepeat',
    to: "false",
    test: "test/engine/repeats.test.ts",
  },
  {
    name: "run a done effect again",
    file: `${RULES}/calls.ts`,
    from: 'if (known?.effect.status === "done")',
    to: "if (false)",
    test: "test/engine/repeats.test.ts",
  },
  {
    name: "give a repeated call a new key",
    file: `${RULES}/calls.ts`,
    from: "const own = named && !isTaken(change, named, call) ? named : undefined;",
    to: 'const own = undefined; if (named) return { verdict: "run", key };',
    test: "test/core/rules/rules.test.ts",
  },
  {
    name: "call an interrupted effect failed",
    file: `${RULES}/effects.ts`,
    from: 'toolCallId: "" }, "unknown")',
    to: 'toolCallId: "" }, "failed")',
  },
  {
    name: "hide forgotten effects from the model",
    file: `${RULES}/effect-notes.ts`,
    from: "head.effectsUntold = true;",
    to: "",
  },
  {
    name: "forget a late result in a revert",
    file: `${RULES}/effect-notes.ts`,
    from: ", ...idsIn(forgotten)",
    to: "",
  },
  {
    name: "leave unknown effects off a receipt",
    file: "src/storage/effects.ts",
    from: "status != 'failed'",
    to: "status = 'done'",
  },
  {
    name: "leave queued inputs off a receipt",
    file: `${RULES}/revert.ts`,
    from: "...head.queue.map(",
    to: "...[].map(",
  },
  {
    name: "overwrite a snapshot's state",
    file: `${RULES}/memory.ts`,
    from: "if (head.statePinned)",
    to: "if (head.memory.stateId === 0)",
  },
  {
    name: "let a viewer write",
    file: "src/core/commands/turn-commands.ts",
    from: 'role: "writer",\n    customer: true,\n    admitAs: ({ reply',
    to: 'role: "viewer",\n    customer: true,\n    admitAs: ({ reply',
  },
  {
    name: "keep a removed member's socket",
    file: `${RULES}/members.ts`,
    from: "change.head.accessSeq = change.seq;",
    to: "",
  },
  {
    name: "drop a job that failed",
    file: `${RULES}/jobs.ts`,
    from: "mayGiveUp && change.now - failingSince >= FIXED_LIMITS.giveUpMs",
    to: "true",
  },
  {
    name: "apply a commit across a gap",
    file: "src/core/view/reduce.ts",
    from: "if (commit.seq !== view.seq + 1) return null;",
    to: "",
    test: "test/core/view/reconnect.test.ts",
  },
  {
    name: "leave a closed approval open in a live view",
    file: "src/core/view/reduce.ts",
    from: 'type.endsWith("-delta")',
    to: "true",
    test: "test/core/view/reconnect.test.ts",
  },
  {
    name: "repeat another turn's unknown call",
    file: `${RULES}/calls.ts`,
    from: "own ?? repeatedEffect(change, signatures) ?? earlier",
    to: "own ?? earlier",
    test: "test/engine/repeats.test.ts",
  },
  {
    name: "let any writer settle an effect",
    file: `${RULES}/effect-notes.ts`,
    from: "if (!mayDecide(",
    to: "if (false && !mayDecide(",
    test: "test/engine/repeats.test.ts",
  },
  {
    name: "call a thrown effect failed",
    file: "src/runners/tools.ts",
    from: 'return kind !== "pure";',
    to: "return false;",
    test: "test/engine/repeats.test.ts",
  },
  {
    name: "keep a removed member's input",
    file: `${RULES}/inputs.ts`,
    from: "?.user.id === userId) withdraw",
    to: '?.user.id === "") withdraw',
    test: "test/engine/repeats.test.ts",
  },
  {
    name: "drop a jurisdiction that was refused",
    file: "src/actors/placement.ts",
    from: "if (Object(error).message === LOCAL_RUNTIME) return",
    to: "if (error) return",
    test: "test/app/platform.test.ts",
  },
  {
    name: "let a ticket open many sockets",
    file: "src/engine/tickets.ts",
    from: "const caller = this.#remove(ticket);",
    to: "const caller = this.#held.get(ticket)?.caller;",
    test: "test/app/logs.test.ts",
  },
];
