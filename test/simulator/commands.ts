import type { CommandType } from "../../src/core/commands/table.ts";
import type { View } from "../../src/core/protocol/types.ts";
import type { Json } from "../support/caller.ts";
import { inputOf } from "./check-files.ts";
import { ASIDE } from "./check-secrets.ts";
import { openIn } from "./check-support.ts";
import type { Cluster } from "./cluster.ts";
import type { Machine } from "./machine.ts";
import type { World } from "./world.ts";

/** Mostly what a person would do next, but every command is sometimes given at a bad moment. */
function weightsOf(
  view: View,
  hasUnknown: boolean,
  staffAreSlow: boolean,
): Record<CommandType, number> {
  const { status, queue, hold, schedules, waits } = view;
  const when = (wanted: string, weight: number, otherwise: number) =>
    status === wanted ? weight : otherwise;
  const mayApprove = openIn(view).length > 0;
  // What ends a child's work must often come while it works.
  const overChildren = waits.some(({ kind }) => kind === "child") ? 12 : 0;
  return {
    send: when("idle", 30, queue.length > 1 ? 2 : when("waiting", staffAreSlow ? 40 : 8, 8)),
    stop: when("idle", 1, 4) + overChildren,
    approve: mayApprove ? when("waiting", staffAreSlow ? 8 : 80, 10) : 0.5,
    "withdraw-approval": mayApprove ? 2 : 0.1,
    takeover: 0.6,
    handback: hold ? 20 : 0.1,
    feedback: 0.6,
    erase: 1 + overChildren / 3,
    schedule: 1.2,
    unschedule: schedules.length > 0 ? 1 : 0.1,
    "tool-result": when("waiting", overChildren ? 4 : 40, 1),
    "claim-call": when("waiting", 3, 0.2),
    revert: when("crashed", 20, 3) + overChildren,
    continue: when("crashed", 20, /failed|stopped/.test(`${view.turns.at(-1)?.outcome}`) ? 6 : 0.3),
    keep: when("crashed", 8, 0.3),
    edit: 2,
    regenerate: 2,
    switch: when("idle", 2, 0.2),
    steer: queue.length > 0 ? 4 : 0.1,
    snapshot: when("idle", 2, 0.3),
    "resolve-effect": hasUnknown ? 6 : 0.2,
    "report-wait": waits.some(({ kind }) => kind === "deferred") ? 20 : 0.5,
    "cancel-wait": waits.length > 0 ? 10 : 0.1,
    fork: 0.6,
    "write-file": 0.6,
    "remove-file": 0.4,
    summarize: 0.6,
    "restore-context": 0.4,
    "set-member": 1,
    "remove-member": 0.3,
    share: 0.4,
    unshare: 0.4,
    rename: 0.3,
    read: 0.5,
    create: 0.2,
    delete: 0.1 + overChildren / 3,
  };
}

/** A command from someone who sees `view`, which may be out of date. */
export function chooseCommand(world: World, cluster: Cluster, machine: Machine, view: View): Json {
  const { random, newId } = world;
  const { model, commands } = machine.auditor;
  const unknown = [...model.effects.values()].filter(({ status }) => status === "unknown");
  const type = random.weighted(weightsOf(view, unknown.length > 0, world.setup.hasTeams));
  const id = newId("c");
  const sometimes = (probability: number, value: unknown) =>
    random.chance(probability) ? value : undefined;
  const parts: Json[] = view.messages.at(-1)?.parts ?? [];
  const partIn = (state: string) => random.pick(parts.filter((part) => part.state === state));
  const recent = (role?: string) =>
    random.pick(
      view.messages.slice(-8).filter((message) => message.role === (role ?? message.role)),
    );
  const snapshotId = () => random.pick([...model.snapshots.keys()].slice(-6));
  const approvalId = () => random.pick(openIn(view))?.id ?? view.approvals.at(-1)?.id ?? "none";
  // Only a job that really began can report, and it may do so late or twice.
  const { jobKeys, happened } = cluster.agent;
  const startedJobs = () => [...jobKeys].flatMap(([id, key]) => (happened.has(key) ? id : []));
  const to = sometimes(0.08, random.pick(["staff", "agent"]));

  const bodies: Partial<Record<CommandType, () => object>> = {
    send: () => ({
      ...inputOf(id, random.chance(0.01) ? " " : `say-${id}${to ? ASIDE : ""}`),
      to,
      reply: sometimes(0.1, false),
      whenBusy: sometimes(
        0.5,
        random.pick(["interrupt", "interrupt", "reject", "steer", "steer", "steer"]),
      ),
      whenCrashed: sometimes(0.3, "keep"),
    }),
    stop: () => ({
      turnId: random.pick([undefined, view.turns.at(-1)?.id, random.pick(view.queue)?.turnId]),
    }),
    approve: () => ({ approvalId: approvalId(), approved: random.chance(0.75) }),
    "withdraw-approval": () => ({ approvalId: approvalId() }),
    feedback: () => ({
      messageId: recent("assistant")?.id ?? "none",
      rating: random.pick(["up", "down", null]),
    }),
    erase: () => ({ messageId: (random.pick(view.queue) ?? recent())?.id ?? "none" }),
    schedule: () => ({
      text: `say-${id}${ASIDE}`,
      ...(random.chance(0.2) ? { cron: "* * * * *" } : { inSeconds: random.pick([0.1, 1, 4]) }),
      cancelOnReply: sometimes(0.2, true),
    }),
    unschedule: () => ({ scheduleId: random.pick(view.schedules)?.id ?? "none" }),
    "tool-result": () => ({
      toolCallId: partIn("input-available")?.toolCallId ?? "call0",
      ...(random.chance(0.8) ? { output: { answer: id } } : { errorText: "No." }),
    }),
    "claim-call": () => ({ toolCallId: partIn("input-available")?.toolCallId ?? "call0" }),
    revert: () => ({
      snapshotId: sometimes(view.status === "crashed" ? 0.2 : 0.9, snapshotId()),
      dryRun: sometimes(0.2, true),
      ifSeq: sometimes(0.2, view.seq),
    }),
    edit: () => ({
      messageId: recent("user")?.id ?? "none",
      ...inputOf(id, `say-${id}`),
      whenBusy: sometimes(0.5, "interrupt"),
    }),
    regenerate: () => ({
      messageId: recent()?.id ?? "none",
      whenBusy: sometimes(0.5, "interrupt"),
    }),
    switch: () => ({ messageId: recent()?.id ?? "none" }),
    steer: () => ({ inputId: random.pick(view.queue)?.id ?? "none" }),
    snapshot: () => ({ name: sometimes(0.5, id) }),
    "resolve-effect": () => {
      const effectId = random.pick(unknown)?.id ?? "none";
      if (cluster.agent.happened.has(effectId)) return { effectId, status: "done", output: id };
      cluster.agent.waived.add(effectId);
      return { effectId, status: "failed" };
    },
    "write-file": () => ({ path: "notes.md", text: id }),
    "remove-file": () => ({ path: "notes.md" }),
    "report-wait": () => ({
      waitId: random.pick(startedJobs().slice(-3)) ?? "none",
      ...random.pick([
        { progress: id },
        { output: { receipt: id } },
        { output: { receipt: id } },
        { errorText: "No." },
      ]),
    }),
    "cancel-wait": () => ({ waitId: random.pick(view.waits)?.id ?? "none" }),
    fork: () => ({ snapshotId: snapshotId(), sessionId: sometimes(0.5, newId("fork")) }),
    "set-member": () => ({
      userId: random.pick(["bob", "cy"]),
      role: random.pick(["writer", "writer", "viewer"]),
    }),
    "remove-member": () => ({ userId: random.pick(["bob", "cy"]) }),
    share: () => ({ ttlSeconds: random.between(2, 20) }),
    unshare: () => ({ shareId: random.pick(sharesOf(machine))?.id ?? "none" }),
    rename: () => ({ title: id }),
    read: () => ({ seq: view.seq }),
  };
  const reused = type === "rename" && [...commands.values()].find(({ stored }) => stored);
  const clashes = reused && reused.command.type !== type && random.chance(0.3);
  return JSON.parse(
    JSON.stringify({ type, id: clashes ? reused.command.id : id, ...bodies[type]?.() }),
  );
}

export function sharesOf({ auditor }: Machine): Json[] {
  return [...auditor.commands.values()].flatMap(({ command, answer }) =>
    command.type === "share" && answer ? answer : [],
  );
}
