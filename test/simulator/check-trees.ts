import type { Commit } from "../../src/core/protocol/events.ts";
import type { Effect, Turn } from "../../src/core/protocol/types.ts";
import type { Json } from "../support/caller.ts";
import type { Given } from "./auditor.ts";
import type { Machine } from "./machine.ts";
import { CUSTOMER } from "./model.ts";
import { USERS } from "./receivers.ts";
import type { Delegation, Trees } from "./trees.ts";
import type { World } from "./world.ts";

/** The rules of sub-agents that take more than one session to check. */
export class TreeChecks {
  readonly #world: World;
  readonly #trees: Trees;
  /** Every answer that each child has had. */
  readonly #everAnswered = new Set<string>();
  /** The keys of the calls whose answer a parent has stored. Only E11 makes such a call run again. */
  readonly #answeredKeys = new Set<string>();
  /** The delegations that had closed by the time of a stop, a revert or a delete which has been answered. */
  readonly #silenced = new Set<Delegation>();

  constructor(world: World, trees: Trees) {
    this.#world = world;
    this.#trees = trees;
  }

  checkCommit(machine: Machine, { events }: Commit, command: Json): void {
    for (const event of events) {
      if (event.type === "turn-started" && machine.parent) this.#started(machine, event.turn);
      if (event.type === "effect" && event.effect.tool === "delegate")
        this.#delegated(event.effect);
      if (event.type === "turn-ended" && event.outcome === "crashed" && machine.parent)
        this.#world.count("seen: child crashed");
      if (event.type === "approval-parked" && event.approval.parked?.waitId)
        this.#world.count("seen: child's approval shown");
    }
    if (machine.parent) this.#noteAnswer(machine);
    if (machine.parent && command) this.#world.count("seen: command to a child");
  }

  /** G1, G2. That a wait gives its child one input, and no more, is checked as for any input (T1). */
  #started(child: Machine, { id }: Turn): void {
    const world = this.#world;
    const [work] = this.#trees.chainOf(id);
    world.check(work?.child === child, "G1: a child started that nobody delegated to.", id);
    const others = [...this.#trees.delegations.values()].filter(
      ({ key, parent }) => key === work?.key && parent.root === child.root,
    );
    const isReplaced = (other: Delegation) =>
      other.closedAt !== undefined &&
      (other.turnId !== work?.turnId ||
        this.#answeredKeys.has(other.key) ||
        this.#mustBeDeleted(other.child));
    const earlier = others.slice(0, others.indexOf(work as Delegation));
    const isOnlyChild = earlier.every((other) => other.child === child || isReplaced(other));
    world.check(isOnlyChild, "G1: one call started two children.", work?.key);
    if (others.length > 1) world.count("seen: child asked again");
    world.check(!this.#trees.finished.has(child), "G2: a finished child ran again.", child.id);
  }

  #noteAnswer(child: Machine): void {
    const { status, turns, messages } = child.auditor.view as Json;
    const last = turns.at(-1);
    if (status !== "idle" || last?.outcome !== "completed") return;
    const parts =
      messages.findLast(
        (message: Json) => message.turnId === last.id && message.role === "assistant",
      )?.parts ?? [];
    const lastStep = parts.slice(
      parts.findLastIndex(({ type }: Json) => type === "step-start") + 1,
    );
    const text = lastStep.map((part: Json) => (part.type === "text" ? part.text : "")).join("");
    this.#everAnswered.add(`${child.id} ${text}`);
  }

  #delegated({ id, status, output }: Effect): void {
    if (status !== "done") return;
    this.#answeredKeys.add(id);
    if (output === undefined) return;
    const { sessionId, text } = output as Json;
    const isTrue = this.#everAnswered.has(`${sessionId} ${text}`);
    this.#world.check(isTrue, "G1: a parent got an answer that its child never gave.", output);
  }

  answered(machine: Machine, { command: { type }, seq = 0 }: Given): void {
    if (!["stop", "revert", "delete"].includes(type)) return;
    for (const work of this.#trees.delegations.values()) {
      const { parent, closedAt = type === "delete" ? seq : Infinity } = work;
      if (parent !== machine || closedAt > seq || this.#silenced.has(work)) continue;
      if (closedAt === seq) this.#world.count(`seen: child cancelled by a ${type}`);
      this.#silenced.add(work);
    }
  }

  /** G3. For the moment at which a child's turn starts an effect. */
  checkEffect(turnId: string, key: string): void {
    const chain = this.#trees.chainOf(turnId);
    if (chain.length === 0) return;
    this.#world.count("seen: child's effect");
    const isLate = chain.some((work) => this.#silenced.has(work));
    this.#world.check(
      !isLate,
      "G3: an effect started after its child's cancellation was answered.",
      key,
    );
  }

  /** G7. Whether a session that delegated to it was deleted, or the reply that did was erased. */
  #mustBeDeleted(child: Machine): boolean {
    return [...this.#trees.delegations.values()].some(
      ({ parent, replyId, ...work }) =>
        work.child === child &&
        (parent.auditor.deleted || parent.auditor.model.erased.has(replyId)),
    );
  }

  /** For when every object sleeps. */
  async checkAtRest(child: Machine): Promise<void> {
    const world = this.#world;
    const { deleted, view } = child.auditor;
    const mustBeDeleted = this.#mustBeDeleted(child);
    world.check(!deleted || mustBeDeleted, "G7: a child was deleted with no cause.", child.id);
    world.check(!view || !mustBeDeleted, "G7: a child outlived its root or its reply.", child.id);
    if (deleted) world.count("seen: child deleted");
    if (!view) return;
    const isAtWork = /running|waiting/.test(view.status) || view.waits.length > 0;
    world.check(!isAtWork, "G3: a child was left at work.", child.id);
    const { roles, isCustomers } = child.root.auditor.model;
    for (const id of USERS) {
      const read = child.enter((engine) => engine.query({ user: { id } }, { type: "view" }));
      const mayRead = isCustomers ? roles.get(id) === "operator" : roles.get(id) !== undefined;
      const code = await read.then(
        () => undefined,
        (error) => error.code,
      );
      world.checkEqual(
        code,
        mayRead ? undefined : "not_found",
        `G6: whether ${id} can open a child.`,
      );
      if (isCustomers && id === CUSTOMER) world.count("seen: child hidden from a customer");
    }
  }
}
