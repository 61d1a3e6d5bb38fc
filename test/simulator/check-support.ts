import type { Commit } from "../../src/core/protocol/events.ts";
import type { Approval, View } from "../../src/core/protocol/types.ts";
import type { Json } from "../support/caller.ts";
import type { Auditor } from "./auditor.ts";
import { CANNOT_APPROVE } from "./check-view.ts";
import { CUSTOMER } from "./model.ts";
import type { World } from "./world.ts";

/** O3, J2. Approvals and schedules end only for a cause. */
export function checkSupport(world: World, auditor: Auditor, commit: Commit, command: Json): void {
  const [before, after] = [commit.seq - 1, commit.seq].map((seq) => auditor.moments[seq]?.view);
  if (!before || !after || auditor.model.isChild) return;
  const userId = command && auditor.commands.get(command.id)?.userId;
  const step = { before, after, commit, command, userId };
  if (before.approvals.length > 0) checkApprovals(world, step);
  if (before.schedules.length > 0) checkSchedules(world, step);
}

interface Step {
  before: View;
  after: View;
  commit: Commit;
  command: Json;
  userId: string | undefined;
}

export function openIn({ approvals, messages }: View): Approval[] {
  const parts: Json[] = messages.at(-1)?.parts ?? [];
  const isAsked = (id: string) =>
    parts.some(({ state, approval }) => state === "approval-requested" && approval?.id === id);
  return approvals.filter(({ id, parked }) => parked || isAsked(id));
}

function checkApprovals(world: World, { before, after, commit, command, userId }: Step): void {
  const has = (type: string) => commit.events.some((event) => event.type === type);
  if (has("approval-parked")) world.count("seen: approval parked");
  const cannotDecide = userId === CANNOT_APPROVE || userId === CUSTOMER;
  for (const { id, parked } of openIn(before)) {
    if (openIn(after).some((open) => open.id === id)) continue;
    if (command?.approvalId === id) {
      world.check(command.type !== "approve" || !cannotDecide, "E4: who may decide.", command);
    } else if (parked) {
      // A child's approval closes whenever that child stops asking.
      if (parked.waitId) continue;
      const expires = !command && !has("erased") && world.setup.approvalTimeoutMs;
      if (expires) world.count("seen: parked approval expired");
      const isVoid = has("reverted") || has("erased") || /member/.test(command?.type);
      world.check(expires || isVoid, "O3: a parked approval closed with no cause.", id);
    } else {
      const denies = /send|stop/.test(command?.type) && cannotDecide;
      const isCrash = commit.events.some((event) => (event as Json).outcome === "crashed");
      world.check(isCrash || !(denies || command?.type === "takeover"), "O3: not parked.", id);
    }
  }
}

function checkSchedules(world: World, { before, after, commit, command }: Step): void {
  const fired = commit.events.flatMap((event) =>
    event.type === "message" && event.message.id.startsWith("firing-") ? event.message : [],
  );
  for (const { id, text, nextAt, author, cron } of before.schedules) {
    const now = after.schedules.find((schedule) => schedule.id === id);
    const firing = fired.find(({ parts }) => (parts[0] as Json).text === text);
    if (firing) {
      world.count("seen: schedule fired");
      const wasFree = before.status === "idle" && !before.hold;
      world.check(wasFree && nextAt <= firing.createdAt, "J2: a firing did not wait.", id);
      world.checkEqual([firing.author, firing.to], [author, "agent"], "J2: it is its author's.");
      const movedOn = cron ? now && now.nextAt > firing.createdAt : !now;
      world.check(movedOn, "J2: a schedule can fire twice for one time.", id);
    } else if (!now) {
      const hasCause = command?.scheduleId === id || /send|member/.test(command?.type);
      world.check(hasCause, "J2: a schedule ended with no firing.", id);
    }
  }
}
