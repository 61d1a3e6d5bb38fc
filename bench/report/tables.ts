import { type Figure, median, quantile, ratioOf, rounded } from "./figure.ts";

const SIDES = ["Stet", "AIChatAgent", "Ratio"];

const HEADINGS = {
  peer: ["Workload", ...SIDES],
  readyMade: ["Workload", "The ready-made Worker", "AIChatAgent", "Ratio"],
  more: ["Workload", ...SIDES],
  growth: ["Work", "Large", "Small", "Ratio"],
  capacity: ["Workload", "Measured"],
  memory: ["Workload", "Measured"],
  bundle: ["Part of Stet's minimal Worker", "Minified, before gzip"],
  profile: ["Where the isolate's time goes", "Share"],
  price: ["A million turns", ...SIDES],
  children: ["Workload", "Measured"],
  // The figures of these tables name the other columns.
  interval: ["`commitIntervalMs`"],
  interfaces: ["Interface"],
  archive: ["Work"],
};

/** Each table that has a figure, as Markdown, by name. */
export function tablesOf(figures: Figure[]): Map<string, string> {
  const tables = [...Map.groupBy(figures, ({ table }) => table)];
  return new Map(
    tables.map(([name, members]) => [
      name,
      markdown((members[0]?.column ? pivot : listing)(HEADINGS[name], members)),
    ]),
  );
}

function listing(headings: string[], figures: Figure[]): string[][] {
  const rows = figures.map((figure) => {
    const { label, samples, baseline, unit } = figure;
    const ratio = Number.isFinite(ratioOf(figure)) ? `${rounded(ratioOf(figure))}×` : "";
    return [
      label,
      spread(samples, unit),
      ...(headings.includes("Ratio") ? [spread(baseline, unit), ratio] : []),
    ];
  });
  return [headings, ...rows];
}

function pivot(headings: string[], figures: Figure[]): string[][] {
  const columns = new Set(figures.map(({ column }) => column ?? ""));
  const rows = [...Map.groupBy(figures, ({ label }) => label)].map(([label, cells]) => [
    label,
    ...cells.map(({ samples, unit }) => spread(samples, unit)),
  ]);
  return [[...headings, ...columns], ...rows];
}

/** The median, then the quartiles if they differ. */
function spread(samples: number[] | undefined, unit: string): string {
  if (!samples?.length) return "";
  const [low, high] = [0.25, 0.75].map((fraction) => rounded(quantile(samples, fraction)));
  const middle = withUnit(median(samples), unit);
  return low === high || unit === "$" ? middle : `${middle} (${low}–${high})`;
}

function withUnit(value: number, unit: string): string {
  return unit === "$" ? `$${value.toFixed(2)}` : `${rounded(value)} ${unit}`.trim();
}

function markdown([headings = [], ...rows]: string[][]): string {
  const lines = [headings, headings.map(() => "---"), ...rows];
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
