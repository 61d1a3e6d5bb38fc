/** One measured quantity, with a sample from each round. */
export interface Figure {
  /** The table of docs/performance.md that it goes in. */
  table:
    | "peer"
    | "readyMade"
    | "more"
    | "growth"
    | "capacity"
    | "memory"
    | "interval"
    | "price"
    | "bundle"
    | "profile"
    | "children"
    | "interfaces"
    | "archive";
  label: string;
  unit: string;
  samples: number[];
  /** What the ratio is taken to: the peer's samples, or those of the smaller size. */
  baseline?: number[];
  /** A sample outside these fails the run. Give them only where load cannot explain that. */
  atLeast?: number;
  atMost?: number;
  charted?: boolean;
  /** In the tables where figures with one label share a row. */
  column?: string;
}

/** One quantity out of the samples of two subjects. */
export function compare<Sample>(
  [ours, theirs]: readonly [Sample[], Sample[]],
  pick: (sample: Sample) => number | number[],
): Pick<Figure, "samples" | "baseline"> {
  return { samples: ours.flatMap(pick), baseline: theirs.flatMap(pick) };
}

export function quantile(samples: number[], fraction: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * fraction;
  const [low = Number.NaN, high = low] = sorted.slice(Math.floor(at));
  return low + (high - low) * (at % 1);
}

export function median(samples: number[]): number {
  return quantile(samples, 0.5);
}

export function ratioOf({ samples, baseline = [] }: Figure): number {
  return median(samples) / median(baseline);
}

/** Whether it has samples, each of them a number within its bounds. */
export function isSound({ samples, atLeast = -Infinity, atMost = Infinity }: Figure): boolean {
  const fits = (sample: number) => Number.isFinite(sample) && sample >= atLeast && sample <= atMost;
  return samples.length > 0 && samples.every(fits);
}

export function count(value: number): string {
  return value.toLocaleString("en-US");
}

/** Three significant digits, but every digit before the point. */
export function rounded(value: number): string {
  return value >= 100
    ? count(Math.round(value))
    : `${Number(value.toPrecision(value < 1 ? 2 : 3))}`;
}
