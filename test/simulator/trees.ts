import type { ParentAnswer, TreeMessage } from "../../src/core/agents/messages.ts";
import { Fault } from "../../src/core/protocol/errors.ts";
import type { Commit } from "../../src/core/protocol/events.ts";
import type { View, Wait } from "../../src/core/protocol/types.ts";
import type { Json } from "../support/caller.ts";
import type { Machine } from "./machine.ts";
import { INJECTED, type World } from "./world.ts";

/** One call that waits for a child. A child that is asked again has several. */
export interface Delegation {
  waitId: string;
  parent: Machine;
  child: Machine;
  /** The parent's turn and reply that made the call. */
  turnId: string;
  replyId: string;
  /** The key of the call's effect. */
  key: string;
  /** The delegation that the parent was working for, if it is a child too. */
  above: Delegation | undefined;
  /** The `seq` of the parent's commit that closed the wait. */
  closedAt?: number;
}

/** Knows who works for whom, and carries the calls between them. It drops, repeats and delays those. */
export class Trees {
  /** By the id of the wait. */
  readonly delegations = new Map<string, Delegation>();
  /** The children that have sent an answer, and so must never run again. */
  readonly finished = new Set<Machine>();
  /** While a session hears a question: the attempt of the child that first asked it. */
  asker: { attemptKey?: string } | undefined;
  /** Gives this root a command that ends its children's work. */
  interrupt: (root: Machine) => void = () => {};
  readonly #world: World;
  readonly #machineOf: (sessionId: string, parent?: Machine) => Machine;
  /** By the id of a child, and by that of each of its turns. */
  readonly #worksFor = new Map<string, Delegation>();

  constructor(world: World, machineOf: (sessionId: string, parent?: Machine) => Machine) {
    this.#world = world;
    this.#machineOf = machineOf;
  }

  /** What a child, or one of its turns, works for. Then what its parent did, and so on up to the root. */
  chainOf(id: string): Delegation[] {
    const chain: Delegation[] = [];
    for (let link = this.#worksFor.get(id); link; link = link.above) chain.push(link);
    return chain;
  }

  follow(machine: Machine, { seq, events }: Commit): void {
    for (const event of events) {
      if (event.type === "turn-started" && machine.parent) {
        // A child's input has the id of its parent's wait. Any other turn goes on with the same work.
        const work = this.delegations.get(event.turn.inputId) ?? this.#worksFor.get(machine.id);
        if (work) this.#worksFor.set(event.turn.id, work).set(machine.id, work);
      }
      if (event.type !== "wait") continue;
      const known = this.delegations.get(event.waitId);
      if (!known && event.wait?.sessionId) this.#add(machine, event.wait, event.wait.sessionId);
      if (known && !event.wait) known.closedAt = seq;
    }
  }

  #add(parent: Machine, { id: waitId, toolCallId }: Wait, childId: string): void {
    const { id: replyId, turnId, parts }: Json = (parent.auditor.view as View).messages.at(-1);
    const key = parts.findLast((part: Json) => part.toolCallId === toolCallId).effectId;
    const child = this.#machineOf(childId, parent);
    const above = this.#worksFor.get(turnId);
    this.delegations.set(waitId, { waitId, parent, child, turnId, replyId, key, above });
    this.#world.count(`seen: ${parent.parent ? "grandchild" : "child"}`);
  }

  async tell(from: Machine, to: string, message: TreeMessage): Promise<ParentAnswer> {
    const world = this.#world;
    const { clock, random, setup } = world;
    // Each parent passes a question on as it came, so the root can be seen to answer this child.
    const { question, result } = message as Json;
    if (question) question.asker ??= { attemptKey: from.auditor.model.attempt?.key };
    if (result?.status === "done") this.finished.add(from);
    const text = JSON.stringify(message);
    const deliver = () => this.#deliver(this.#machineOf(to), text);
    // The copy may arrive long after later calls.
    if (world.fault("call in a tree repeated", setup.treeFaultRate))
      clock.setTimer(random.between(0, 3_000), () => deliver().catch(() => {}));
    await this.#travel();
    const answer = await deliver();
    if (answer.clearance && world.fault("clearance raced by a command", 0.15)) {
      this.interrupt(from.root);
      await clock.sleep(random.between(0, 300));
    }
    await this.#travel();
    return JSON.parse(JSON.stringify(answer));
  }

  #deliver(machine: Machine, text: string): Promise<ParentAnswer> {
    const message = JSON.parse(text);
    const { model } = machine.auditor;
    this.#world.trace?.(`${machine.id} is told ${text}`);
    return machine.enter((engine) => {
      model.reportsTo = this.delegations.get(message.waitId)?.replyId;
      this.asker = message.question?.asker;
      try {
        return engine.hear(message);
      } finally {
        model.reportsTo = this.asker = undefined;
      }
    });
  }

  async #travel(): Promise<void> {
    const world = this.#world;
    const rate = world.setup.treeFaultRate;
    const isSlow = world.fault("call in a tree delayed", rate);
    await world.clock.sleep(isSlow ? world.random.between(100, 1_500) : world.random.between(1, 5));
    if (world.fault("call in a tree lost", rate / 2)) throw new Fault(`${INJECTED}: it was lost`);
  }
}
