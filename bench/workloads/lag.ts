import type { Bench, Workload } from "../harness/bench.ts";
import { script } from "../harness/script.ts";
import type { Side } from "../harness/side.ts";
import type { Viewer } from "../harness/viewer.ts";
import { compare, count, type Figure, median, quantile } from "../report/figure.ts";

const INTERVALS_MS = [0, 25, 50, 100, 250];

/** For each token of a reply at 50/s, the time from the model's socket to the viewer's. */
export async function lagsOf(bench: Bench, viewer: Viewer, tokens: number): Promise<number[]> {
  const reply = script({ tokens, perSecond: 50 });
  await viewer.turn(reply);
  viewer.close();
  const { sentAt = [] } = (await bench.model.call(reply)) ?? {};
  return sentAt.map(
    (at, index) => (viewer.arrivals.find(({ tokens }) => tokens > index)?.at ?? Number.NaN) - at,
  );
}

export const lag: Workload = async (bench) => {
  const lags = await bench.interleave(await bench.both(), 3, async (side: Side) =>
    lagsOf(bench, await side.fresh(), bench.size(100, 10)),
  );
  const label = "Token lag at 50/s";
  const worst = compare(lags, (round) => quantile(round, 0.99));
  return [
    {
      table: "more",
      label: `${label}, median`,
      unit: "ms",
      charted: true,
      ...compare(lags, median),
    },
    { table: "more", label: `${label}, 99th percentile`, unit: "ms", ...worst },
  ];
};

/** Each setting has its own workerd. One slow reply leaves them nearly idle, so they run at once. */
export const interval: Workload = async (bench) => {
  const tokens = bench.size(1_000, 10);
  const sides = new Map<number, Side>();
  for (const commitIntervalMs of bench.smoke ? [25] : INTERVALS_MS) {
    const vars = { OPTIONS: JSON.stringify({ commitIntervalMs }) };
    sides.set(commitIntervalMs, await bench.stet({ worker: "metered", vars }));
  }
  const measure = async ([intervalMs, side]: [number, Side]): Promise<Figure[]> => {
    const session = await side.create();
    const viewer = await side.join(session);
    await side.runtime.reading(session);
    const before = side.runtime.cpuMs();
    const lags = await lagsOf(bench, viewer, tokens);
    const cpuMs = side.runtime.cpuMs() - before;
    const { rowsWritten } = await side.runtime.reading(session);
    const row = { table: "interval", label: `${intervalMs}` } as const;
    return [
      { ...row, column: "Token lag", unit: "ms", samples: lags },
      { ...row, column: `Rows for ${count(tokens)} tokens`, unit: "", samples: [rowsWritten] },
      { ...row, column: "workerd CPU", unit: "ms", samples: [cpuMs] },
    ];
  };
  return (await Promise.all([...sides].map(measure))).flat();
};
