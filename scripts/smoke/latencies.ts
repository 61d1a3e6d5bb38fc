import { median, rounded } from "../../bench/report/figure.ts";

/** How long each kind of step took, as the caller saw it. */
export class Latencies {
  readonly #samples = new Map<string, number[]>();

  async time<T>(label: string, work: () => Promise<T>): Promise<T> {
    const startedAt = performance.now();
    const result = await work();
    this.#samples.set(label, [...(this.#samples.get(label) ?? []), performance.now() - startedAt]);
    return result;
  }

  toString(): string {
    const line = (label: string, cells: unknown[]): string =>
      label.padEnd(36) + cells.map((cell) => `${cell}`.padStart(9)).join("");
    const rows = [...this.#samples].map(([label, ms]) =>
      line(label, [rounded(median(ms)), rounded(Math.max(...ms)), ms.length]),
    );
    return [line("Latency, in ms", ["median", "worst", "samples"]), ...rows].join("\n");
  }
}
