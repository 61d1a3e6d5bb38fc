import { setTimeout as sleep } from "node:timers/promises";
import type { UIMessage } from "ai";
import { Peer } from "../peer/side.ts";
import type { Figure } from "../report/figure.ts";
import { describeProfile } from "../report/profile.ts";
import { ReadyMade } from "../stet/ready-made-side.ts";
import { Stet } from "../stet/side.ts";
import type { Inspector } from "./inspector.ts";
import type { Model } from "./model.ts";
import { now, textOf } from "./script.ts";
import type { Setup, Side } from "./side.ts";

export type Workload = (bench: Bench) => Promise<Figure[]>;

/** What a workload is given. It stops every runtime that the workload starts. */
export class Bench {
  readonly model: Model;
  readonly smoke: boolean;
  readonly #profile: boolean;
  readonly #sides: Side[] = [];
  readonly #profiled: [Inspector, script: string][] = [];

  constructor(model: Model, { smoke = false, profile = false }) {
    this.model = model;
    this.smoke = smoke;
    this.#profile = profile;
  }

  size(full: number, smoke: number): number {
    return this.smoke ? smoke : full;
  }

  stet(setup?: Setup): Promise<Stet> {
    return this.#startProfiled(new Stet(this.model), setup);
  }

  readyMade(setup?: Setup): Promise<Stet> {
    return this.#startProfiled(new ReadyMade(this.model), setup);
  }

  peer(setup?: Setup): Promise<Peer> {
    return this.#start(new Peer(this.model), setup);
  }

  async both(setup?: Setup): Promise<[Stet, Peer]> {
    return [await this.stet(setup), await this.peer(setup)];
  }

  /** Stet's minimal Worker, the ready-made one, and the peer. */
  async all(): Promise<[Side, Side, Side]> {
    return [await this.stet(), await this.readyMade(), await this.peer()];
  }

  /** Measures the subjects in turn. In each round another of them goes first. */
  async interleave<Subjects extends readonly unknown[] | [], Sample>(
    subjects: Subjects,
    rounds: number,
    measure: (subject: Subjects[number]) => Promise<Sample>,
  ): Promise<{ [Index in keyof Subjects]: Sample[] }> {
    const samples = subjects.map((): Sample[] => []);
    for (let round = 0; round < this.size(rounds, 1); round++) {
      for (const place of subjects.keys()) {
        const at = (round + place) % subjects.length;
        samples[at]?.push(await measure(subjects[at]));
      }
    }
    return samples as never;
  }

  async stop(): Promise<void> {
    for (const [inspector, script] of this.#profiled) {
      const described = inspector.stopProfile().then((profile) => describeProfile(profile, script));
      console.log(await described.catch(() => "No profile: the workload replaced its runtime."));
    }
    await Promise.all(this.#sides.map(({ runtime }) => runtime.stop()));
  }

  async #startProfiled(stet: Stet, setup?: Setup): Promise<Stet> {
    await this.#start(stet, { inspect: this.#profile, ...setup });
    if (this.#profile) {
      const inspector = await stet.runtime.inspector();
      await inspector.startProfile();
      this.#profiled.push([inspector, stet.script]);
    }
    return stet;
  }

  async #start<S extends Side>(side: S, setup?: Setup): Promise<S> {
    this.#sides.push(side);
    await side.start(setup);
    await side.warmUp(this.size(20, 1));
    return side;
  }
}

/** Makes `count` things, at most 50 at a time, which keeps a listener's backlog from overflowing. */
export async function many<T>(count: number, make: () => Promise<T>): Promise<T[]> {
  const made: T[] = [];
  while (made.length < count) {
    const length = Math.min(50, count - made.length);
    made.push(...(await Promise.all(Array.from({ length }, make))));
  }
  return made;
}

export async function timed<T>(work: () => Promise<T>): Promise<[result: T, ms: number]> {
  const startedAt = now();
  return [await work(), now() - startedAt];
}

export async function eventually(condition: () => unknown): Promise<void> {
  for (const deadline = now() + 120_000; !(await condition()); await sleep(50)) {
    if (now() > deadline) throw new Error(`This never came true: ${condition}`);
  }
}

/** The tokens in each reply of a made-up history. An input has a third as many. */
export const HISTORY_REPLY_TOKENS = 120;

/** Inputs and replies in turn, by default about 500 bytes each on average, as JSON. */
export function history(length: number, replyTokens = HISTORY_REPLY_TOKENS): UIMessage[] {
  const [input, reply] = [textOf(replyTokens / 3), textOf(replyTokens)];
  return Array.from({ length }, (_, index) => ({
    id: crypto.randomUUID(),
    role: index % 2 ? "assistant" : "user",
    parts: [{ type: "text", text: index % 2 ? reply : input }],
  }));
}
