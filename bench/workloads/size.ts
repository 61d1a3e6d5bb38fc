import type { Workload } from "../harness/bench.ts";
import { uploadOf } from "../harness/bundle.ts";
import { PEER_FLAGS } from "../peer/side.ts";
import { compare, type Figure } from "../report/figure.ts";

/** A file belongs to the first part that its path matches. */
const PARTS: [label: string, path: RegExp][] = [
  ["zod, which the provider imports whole", /node_modules\/zod\//],
  [
    "The AI SDK and the provider",
    /node_modules\/(ai|@ai-sdk|@vercel|@workflow|eventsource-parser)\//,
  ],
  [
    "`file-type` and `mime`, which tell a file's type",
    /node_modules\/(file-type|mime|strtok3|token-types|@tokenizer|@borewit|debug|ms)\//,
  ],
  ["`croner`, for schedules", /node_modules\/croner\//],
  ["Hono, and Stet's other packages", /node_modules\//],
  ["Stet's routes, adapters and import formats", /src\/(routes|adapters)\//],
  ["Stet's rules, storage and runners", /./],
];

export const workerSize: Workload = async () => {
  const [stet, peer] = [uploadOf("stet/worker"), uploadOf("peer/worker", PEER_FLAGS)];
  const sdk = uploadOf("stet/sdk-alone");
  const sizes = (less: number) => ({
    unit: "KB",
    ...compare([[stet], [peer]], ({ gzippedBytes }) => (gzippedBytes - less) / 1024),
  });
  const files = Map.groupBy(stet.files, ([path]) => PARTS.find(([, part]) => part.test(path))?.[0]);
  const label = "Worker size, minified and gzipped";
  const own = "Worker size, less that of a Worker with only `streamText` and the provider";
  return [
    { table: "peer", label, ...sizes(0), charted: true },
    { table: "more", label: own, ...sizes(sdk.gzippedBytes) },
    ...PARTS.map(([label]): Figure => {
      const bytes = (files.get(label) ?? []).reduce((sum, [, size]) => sum + size, 0);
      return { table: "bundle", label, unit: "KB", samples: [bytes / 1024] };
    }),
  ];
};
