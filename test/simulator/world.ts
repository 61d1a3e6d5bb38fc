import { Clock } from "./clock.ts";
import { Random } from "./random.ts";

/** Marks an error that the simulator caused. Any other that reaches the log is a finding. */
export const INJECTED = "injected";

export type Counts = Record<string, number>;

/** What all parts of one run share: time, chance, the tally and the first broken promise. */
export class World {
  readonly clock = new Clock();
  readonly random: Random;
  readonly setup: ReturnType<typeof chooseSetup>;
  readonly counts: Counts;
  readonly trace: ((line: string) => void) | undefined;
  /** Once true, no new fault is made. */
  healed = false;
  failure: string | undefined;
  /** A checksum of every commit and its time. Two runs of one seed must agree on it. */
  checksum = 0;
  #ids = 0;

  constructor(seed: number, counts: Counts, print?: (line: string) => void) {
    this.random = new Random(seed);
    this.setup = chooseSetup(this.random);
    this.counts = counts;
    this.trace = print && ((line) => print(`${`${this.clock.elapsed}`.padStart(7)} ${line}`));
    this.clock.install();
  }

  newId = (prefix = "id"): string => `${prefix}${++this.#ids}`;

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  /** Whether a fault of this kind happens now. */
  fault(what: string, probability = 1): boolean {
    if (this.healed || !this.random.chance(probability)) return false;
    this.count(`fault: ${what}`);
    this.trace?.(`fault: ${what}`);
    return true;
  }

  /** It does not throw, because the code under test would catch that and carry on. */
  check(holds: unknown, promise: string, ...details: unknown[]): void {
    if (holds || this.failure) return;
    this.failure = [promise, ...details.map((detail) => JSON.stringify(detail))].join("\n  ");
    this.trace?.(`BROKEN ${promise}`);
  }

  checkEqual(actual: unknown, expected: unknown, promise: string): void {
    if (!isEqual(actual, expected)) this.check(false, promise, firstDifference(actual, expected));
  }
}

/** Each seed has its own mix, since a fault that is always on hides what only calm runs reach. */
function chooseSetup(random: Random) {
  const sometimes = (probability: number, value: number) =>
    random.chance(probability) ? value : 0;
  return {
    runner: random.weighted({ inside: 7, remote: 2, resident: 1 }),
    recovery: random.weighted({ manual: 3, continue: 2 }),
    snapshotEvery: random.pick([1, 1, 2, 0]),
    hasDirectory: random.chance(0.15),
    hasTurnEndHook: random.chance(0.15),
    hasEventHook: random.chance(0.15),
    hasAdmit: random.chance(0.2),
    /** With teams, a customer creates each session, and `OWNER` is an operator in it. */
    hasTeams: random.chance(0.3),
    approvalTimeoutMs: sometimes(0.3, 1_200) || undefined,
    retentionMs: sometimes(0.05, 5_000) || undefined,
    tokensExpire: random.chance(0.15),
    /** Small enough that states are pruned, or that the prompt is cut. */
    snapshotBytes: sometimes(0.3, 20) || 1_000_000,
    contextTokens: sometimes(0.25, 500) || 100_000,
    hasSummarizer: random.chance(0.5),
    /** Whether the model refuses prompts, and the characters of text that it takes. */
    refuses: random.chance(0.25),
    windowChars: random.pick([600, 1_500, Infinity]),
    /** Whether the agent makes each step through `turn.model`, and how often the provider is busy. */
    hasSteps: random.chance(0.6),
    overloadRate: random.pick([0, 0.1, 0.3]),
    /** How often, against other tools, the model calls one whose result comes later. */
    deferWeight: sometimes(0.4, 8),
    /** The same for a tool that delegates to a child. */
    delegateWeight: sometimes(0.3, 40),
    delegateKind: random.pick(["effect", "pure"] as const),
    /** How many children of one parent run at once. */
    children: random.pick([1, 3]),
    treeFaultRate: random.pick([0, 0.05, 0.15]),
    hasAdmitStep: random.chance(0.4),
    maxSteps: sometimes(0.3, 3) || 2_000,
    retryMs: random.pick([2_500, 30_000]),
    tabs: random.pick([1, 1, 2, 3]),
    /** How readily people give a command while something is still going on. */
    impatience: random.pick([2, 5, 15]),
    toolRate: random.pick([0, 0.5, 0.9, 1.1]),
    networkFaultRate: random.pick([0, 0.01, 0.04]),
    storageFaults: sometimes(0.6, 1),
    crashes: random.pick([0, 1, 1, 3]),
    clockFaults: sometimes(0.3, 1),
    /** Whether tables are really made and dropped, which costs more than the rest of a run. */
    freshDatabase: random.chance(0.03),
  };
}

function firstDifference(actual, expected, at = ""): unknown {
  const isAlike = actual instanceof Object && actual.length === expected?.length;
  const keys = isAlike && expected instanceof Object ? Object.keys({ ...actual, ...expected }) : [];
  const key = keys.find((each) => !isEqual(actual[each], expected[each]));
  return key
    ? firstDifference(actual[key], expected[key], `${at}.${key}`)
    : { at, actual, expected };
}

/** Equality of JSON values. A key that holds `undefined` is an absent one. */
export function isEqual(a, b): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return false;
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, i) => isEqual(item, b[i]));
  }
  for (const key in a) if (!isEqual(a[key], b[key])) return false;
  for (const key in b) if (a[key] === undefined && b[key] !== undefined) return false;
  return true;
}
