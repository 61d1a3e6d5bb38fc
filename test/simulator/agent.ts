import { Fault, StetError } from "../../src/core/protocol/errors.ts";
import type { Chunk } from "../../src/core/protocol/types.ts";
import { RunFailure } from "../../src/runners/failures.ts";
import type { ReplyTurn } from "../../src/runners/turn.ts";
import type { Json } from "../support/caller.ts";
import { ASIDE } from "./check-secrets.ts";
import type { TreeChecks } from "./check-trees.ts";
import { AGENT, type Life, type Machine } from "./machine.ts";
import { Provider } from "./provider.ts";
import { Steps } from "./steps.ts";
import type { Trees } from "./trees.ts";
import { INJECTED, type World } from "./world.ts";

type Turn = ReplyTurn<Life, Json>;
type Call = { toolCallId: string; toolName: string; input: Json };

export const STALL_MS = 4_000;

const KINDS = { sync: "repeatable", note: "pure" } as const;
const DROPPED = {
  code: "stream_incomplete",
  message: "Cut off.",
  temporary: true,
  cause: INJECTED,
} as const;
const SIGNED = { anthropic: { signature: "signed" } };

const attemptOf = ({ id, attempt }: Turn) => `${id}:${attempt}`;

/** A scripted agent that behaves as `streamText` does, and the outside world that it acts on. */
export class Agent {
  /** All the text that was produced for each attempt. */
  readonly written = new Map<string, string>();
  /** The keys under which an effect really happened. */
  readonly happened = new Set<string>();
  /** Keys that a person has declared failed. Running one again is then their doing. */
  readonly waived = new Set<string>();
  /** For each deferred call's wait, the key of its effect. */
  readonly jobKeys = new Map<string, string>();
  readonly provider: Provider;
  readonly steps: Steps;
  readonly #world: World;
  readonly #machineOf: (sessionId: string) => Machine;
  readonly #trees: Trees;
  readonly #treeChecks: TreeChecks;
  /** A model tends to ask again, whether in this turn, a later one or a fork. */
  #lastCalls: Call[] = [];
  /** For each request's action: how often it happened, and how often each attempt asked for it. */
  readonly #inputIds = new Map<string, string>();
  readonly #actions = new Map<string, { keys: Set<string>; asked: Record<string, number> }>();

  constructor(
    world: World,
    machineOf: (sessionId: string) => Machine,
    trees: Trees,
    treeChecks: TreeChecks,
  ) {
    this.#world = world;
    this.#trees = trees;
    this.#treeChecks = treeChecks;
    this.#machineOf = machineOf;
    this.steps = new Steps(world, machineOf, trees);
    this.provider = new Provider(world, this.steps);
  }

  async *reply(turn: Turn): AsyncGenerator<Chunk> {
    const { random, setup } = this.#world;
    const tools = turn.tools(this.#tools(turn) as Json, { ...KINDS, delegate: setup.delegateKind });
    const draft = turn.messages.find(({ id }) => id === turn.messageId);
    const approved = (draft?.parts ?? [])
      .filter((part: Json) => part.state === "approval-responded")
      .map(({ toolCallId, type, input }: Json) => ({ toolCallId, toolName: type.slice(5), input }));
    // W3. The turn of a result begins with its call, so the same call after that is a second one.
    const resumed: Json[] = (draft?.parts ?? []).filter(
      (part: Json) => part.type === "tool-build" && part.toolCallId.startsWith("call_w"),
    );
    for (const { input } of resumed) {
      const times = resumed.filter((other) => other.input.order === input.order).length;
      this.#action(turn, "build", input).asked[attemptOf(turn)] ??= times;
    }
    // R4. Text that storage failed to take was never shown, so its step may be made again.
    const { disk, auditor } = this.#machineOf(turn.sessionId);
    const { key, earlierText, text } = auditor.model.attempt ?? {};
    if (disk.faults > 0 && key === attemptOf(turn)) this.written.set(key, `${earlierText}${text}`);
    const ask = () => this.provider.ask(turn, this.#machineOf(turn.sessionId));
    if (!setup.hasSteps) await ask();
    yield { type: "start" };
    yield* await this.#runAll(turn, tools, approved);

    for (let callsTools = true, step = 0; callsTools; step++) {
      // A tree must be at work early, if a short run is to disturb it.
      const isEager = setup.delegateWeight > 0 && step === 0 && !this.#world.healed;
      callsTools = random.chance(isEager ? 0.95 : setup.toolRate * (turn.attempt > 1 ? 0.7 : 0.6));
      if (setup.hasSteps) await ask();
      yield { type: "start-step" };
      yield* this.#speak(turn);
      const ending = random.weighted({
        fine: 40,
        throws: 1,
        errs: 1,
        breaksOff: 1,
        drops: 1.5,
        hangs: 0.7,
      });
      if (ending === "throws") throw new Fault(`${INJECTED}: the reply threw`);
      if (ending === "errs") yield { type: "error", errorText: "Overloaded." };
      if (ending === "breaksOff") return;
      if (ending === "drops") throw new RunFailure(DROPPED);
      if (ending === "hangs") await this.#pause(turn, STALL_MS * 2);
      const waits = callsTools && (yield* this.#callTools(turn, tools));
      yield { type: "finish-step" };
      if (waits) break;
    }
    yield { type: "finish", finishReason: random.chance(0.03) ? "length" : "stop" };
  }

  /** It ignores its abort signal, so stopping it is all the session's work (T4). */
  async *#speak(turn: Turn): AsyncGenerator<Chunk> {
    const { random, newId } = this.#world;
    await this.#pause(turn, random.between(0, 150));
    if (random.chance(0.15)) {
      yield { type: "reasoning-start", id: "r" };
      yield { type: "reasoning-delta", id: "r", delta: "Hmm." };
      await this.#pause(turn, random.between(0, 100));
      yield { type: "reasoning-end", id: "r", providerMetadata: SIGNED };
    }
    if (random.chance(0.04)) turn.update((state) => ({ ...state, mood: turn.messageId }));
    if (random.chance(0.15)) return;
    yield { type: "text-start", id: "t" };
    // A long reply outlasts the ring.
    for (let words = random.chance(0.03) ? 24 : random.between(1, 3); words > 0; words--) {
      const delta = `${newId("w")}${this.#machineOf(turn.sessionId).parent ? ASIDE : ""} `;
      const key = attemptOf(turn);
      this.written.set(key, (this.written.get(key) ?? "") + delta);
      yield { type: "text-delta", id: "t", delta };
      await this.#pause(turn, random.between(0, 160));
    }
    yield { type: "text-end", id: "t" };
  }

  /** Returns whether a person must now answer. */
  async *#callTools(turn: Turn, tools: Json): AsyncGenerator<Chunk, boolean> {
    const { random, newId } = this.#world;
    // Some providers number their calls afresh in each step.
    const reusesIds = random.chance(0.3);
    const { hasTeams, deferWeight, delegateWeight } = this.#world.setup;
    const isChild = this.#machineOf(turn.sessionId).parent !== undefined;
    const calls = Array.from({ length: random.pick([1, 1, 2, 3]) }, (_, index) => ({
      toolCallId: reusesIds ? `call${index}` : newId("call"),
      toolName: random.weighted({
        charge: 5,
        note: 3,
        sync: 1,
        wire: hasTeams && !isChild ? 15 : 3,
        ask: isChild ? 0.3 : 2,
        outside: 0.7,
        build: isChild ? deferWeight / 4 : deferWeight,
        delegate: this.#world.healed ? 0 : delegateWeight / (isChild ? 8 : 1),
      }),
      input: { order: `${turn.id}-${random.pick([1, 1, 2])}` },
    }));
    const again = this.#lastCalls;
    if (random.chance(isChild ? 0.4 : 0.7)) {
      for (const [index, { toolName, input }] of again.slice(0, calls.length).entries()) {
        Object.assign(calls[index], { toolName, input });
      }
    }
    this.#lastCalls = calls;
    for (const call of calls) {
      const { toolCallId, toolName } = call;
      if (random.chance(0.2)) {
        yield { type: "tool-input-start", toolCallId, toolName };
        yield { type: "tool-input-delta", toolCallId, inputTextDelta: '{"or' };
        await this.#pause(turn, random.between(0, 100));
      }
      yield { type: "tool-input-available", ...call };
      if (toolName !== "wire") continue;
      yield { type: "tool-approval-request", toolCallId, approvalId: newId("approval") };
    }
    const now = calls.filter(({ toolName }) => toolName !== "wire" && toolName !== "ask");
    yield* await this.#runAll(turn, tools, now);
    return now.length < calls.length;
  }

  #runAll(turn: Turn, tools: Json, calls: Call[]): Promise<Chunk[]> {
    const run = async ({ toolCallId, toolName, input }: Call): Promise<Chunk> => {
      const { asked } = this.#action(turn, toolName, input);
      asked[attemptOf(turn)] = (asked[attemptOf(turn)] ?? 0) + 1;
      try {
        const options = { toolCallId, abortSignal: turn.signal };
        const output = await (tools[toolName]?.execute(input, options) ?? this.#pause(turn, 80));
        return { type: "tool-output-available", toolCallId, output: output ?? null };
      } catch (error) {
        return { type: "tool-output-error", toolCallId, errorText: (error as Error).message };
      }
    };
    return Promise.all(calls.map(run));
  }

  /** `wire` needs approval, `build` is deferred, `delegate` starts a child, `ask` is answered by a client, and `outside` is not announced. */
  #tools(turn: Turn) {
    const { random, newId } = this.#world;
    const acting = (name: string) => ({
      execute: (input: Json, options: Json) => this.#act(turn, name, input, options),
    });
    const note = async (_: unknown, options: Json) => {
      if (random.chance(0.2)) await turn.call(options).workspace.stat("notes.md");
      const noted = newId("n");
      turn.call(options).update((state) => ({ ...state, notes: [...state.notes, noted] }));
      await this.#pause(turn, random.between(0, 100));
      return { noted };
    };
    const [charge, wire, sync] = ["charge", "wire", "sync"].map(acting);
    const build = async (input: Json, options: Json) => {
      const start = async ({ id }: Json) => {
        this.jobKeys.set(id, turn.call(options).idempotencyKey);
        await this.#act(turn, "build", input, options);
      };
      const [timeoutMs, background] = [random.pick([1_500, 20_000]), random.chance(0.2)];
      return turn.call(options).defer({ timeoutMs, background, start });
    };
    const delegate = (_: unknown, options: Json) => {
      const text = `say-${newId("t")}${ASIDE}`;
      return turn.call(options).delegate(AGENT, { text, background: random.chance(0.2) });
    };
    const others = {
      build: { execute: build },
      delegate: { execute: delegate },
      note: { execute: note },
    };
    return { charge, wire, sync, ...others, ask: {} };
  }

  async #act(turn: Turn, name: string, input: Json, options: Json): Promise<unknown> {
    const world = this.#world;
    if (turn.env.over) await this.#pause(turn, 0);
    const key = turn.call(options).idempotencyKey;
    const machine = this.#machineOf(turn.sessionId);
    const { effects, doubtsAtStart: doubts } = machine.root.auditor.model;
    world.check(effects.has(key), "E1, G3: a tool ran before the root had stored its call.", key);
    this.#treeChecks.checkEffect(turn.id, key);
    if (name === "wire") this.#checkApproved(turn, options.toolCallId);
    if (name !== "sync" && world.random.chance(0.1)) {
      throw new StetError("failed_precondition", "The card was declined.");
    }
    if (name !== "sync") this.#checkOnce(turn, { ...options, toolName: name, input }, key, doubts);
    this.happened.add(key);
    world.trace?.(`  ${name} happens under ${key}`);
    if (world.fault("crash in mid-tool", 0.06 * world.setup.crashes)) {
      turn.env.over = true;
      machine.crash();
    }
    await this.#pause(turn, world.random.pick([20, 100, 400]));
    if (name === "sync") await this.#involveOthers(turn, options);
    if (world.random.chance(0.08)) throw new Fault(`${INJECTED}: HTTP 504`);
    return { receipt: key };
  }

  async #involveOthers(turn: Turn, options: Json): Promise<void> {
    const { random, newId, healed } = this.#world;
    const call = turn.call(options);
    const text = `say-${newId("s")}${ASIDE}`;
    if (!healed && random.chance(0.4)) await call.schedule({ text, inSeconds: 1 }).catch(() => {});
    if (!healed && random.chance(0.2)) await call.askForHuman(text).catch(() => {});
  }

  #checkApproved({ messages }: Turn, id: string): void {
    const part: Json = messages.at(-1)?.parts.findLast((part: Json) => part.toolCallId === id);
    this.#world.check(part?.approval?.decidedBy, "E4: a tool ran without approval.", id);
  }

  /** E6, E7. Across attempts, regenerations, later turns and forks, a repeat needs a person's word. */
  #checkOnce(turn: Turn, call: Call, key: string, doubts: Map<string, string[]>): void {
    const world = this.#world;
    const draft = turn.messages.find(({ id }) => id === turn.messageId);
    const part: Json = draft?.parts.findLast((part: Json) => part.toolCallId === call.toolCallId);
    const { decidedBy, requestReason = "" } = part?.approval ?? {};
    const isApproved = decidedBy && /may have happened|a second time/.test(requestReason);
    if (isApproved) world.count("seen: repeat approved");
    const isNew = !this.happened.has(key) || this.waived.has(key);
    // E11. This attempt was given the stored result, and has asked again.
    const reply = this.#machineOf(turn.sessionId).auditor.view?.messages.find(
      ({ id }) => id === turn.messageId,
    );
    const wasTold =
      reply?.parts.some((part: Json) => part.replayed && part.effectId === key) ?? true;
    if (!isNew && wasTold && !isApproved) world.count("seen: rerun after a stored result");
    world.check(isNew || isApproved || wasTold, "E2: a key ran twice.", key);
    const open = doubts.get(key) ?? [];
    world.check(open.length === 0 || isApproved, "E6: an unknown call ran again unasked.", open);
    const { keys, asked } = this.#action(turn, call.toolName, call.input);
    keys.add(key);
    const times = [...keys].filter((each) => !this.waived.has(each)).length;
    const wanted = Math.max(...Object.values(asked));
    const isWanted = isApproved || times <= wanted;
    if (isApproved) keys.delete(key);
    world.check(isWanted, "E7: an action ran more often than any attempt asked.", [...keys]);
  }

  /** G3. What a child does counts for the root's input. */
  #action(own: Turn, name: string, { order }: Json) {
    const { id: sessionId, auditor } = this.#machineOf(own.sessionId).root;
    const id = this.#trees.chainOf(own.id).at(-1)?.turnId ?? own.id;
    // A session that is deleted has no view, and a call that it had cleared may still start.
    const turn = auditor.view?.turns.find((turn) => turn.id === id);
    if (turn) this.#inputIds.set(id, turn.inputId);
    const inputId = this.#inputIds.get(id);
    const label = `${sessionId} ${inputId} ${name} ${order}`;
    const action = this.#actions.get(label) ?? { keys: new Set<string>(), asked: {} };
    this.#actions.set(label, action);
    return action;
  }

  /** Never ends in an instance or a process that has died. */
  #pause({ env }: Turn, ms: number): Promise<void> {
    return new Promise((resolve) => this.#world.clock.setTimer(ms, () => env.over || resolve()));
  }
}
