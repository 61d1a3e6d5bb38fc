import type { Snapshot } from "../../src/core/protocol/types.ts";
import { history, timed, type Workload } from "../harness/bench.ts";
import { count, type Figure } from "../report/figure.ts";
import type { Stet } from "../stet/side.ts";

/** Only the oldest message has this word, so a search for it reads every message. */
const OLDEST = "lighthouse";

/** Messages are then 230 bytes on average, and 100,000 of them fit `limits.importBytes`. */
const REPLY_TOKENS = 39;

function fileOf(length: number): Uint8Array {
  const messages = history(length, REPLY_TOKENS);
  messages[0]?.parts.push({ type: "text", text: OLDEST });
  return Buffer.from(JSON.stringify(messages));
}

async function searchForOldest(stet: Stet, session: string): Promise<void> {
  const response = await stet.fetch(`/sessions/${session}/search?q=${OLDEST}`);
  const { hits } = (await response.json()) as { hits: unknown[] };
  if (hits.length !== 1) throw new Error(`The oldest message was found ${hits.length} times.`);
}

type Costs = Map<string, { ms: number; cpuMs: number }>;

/** Takes one history through each piece of work. */
async function costsOf(stet: Stet, file: Uint8Array): Promise<Costs> {
  const [session, copy, fork] = [crypto.randomUUID(), crypto.randomUUID(), crypto.randomUUID()];
  const costs: Costs = new Map();
  const measure = async <T>(label: string, work: () => Promise<T>): Promise<T> => {
    const before = stet.runtime.cpuMs();
    const [result, ms] = await timed(work);
    costs.set(label, { ms, cpuMs: stet.runtime.cpuMs() - before });
    return result;
  };
  const importAs = async (id: string, body: Uint8Array) =>
    (await stet.fetch(`/sessions/${id}/import`, { method: "POST", body })).bytes();

  await measure("Import a list of `UIMessage`", () => importAs(session, file));
  const exported = await measure("Export", async () =>
    (await stet.fetch(`/sessions/${session}/export`)).bytes(),
  );
  await measure("Import that export", () => importAs(copy, exported));
  await searchForOldest(stet, copy);
  const { id } = await stet.post<Snapshot>(`/sessions/${session}/snapshots`, { name: "The end" });
  await measure("Fork", () =>
    stet.post(`/sessions/${session}/fork`, { snapshotId: id, sessionId: fork }),
  );
  await measure("Search for a word of the oldest message", () => searchForOldest(stet, fork));
  return costs;
}

export const archive: Workload = async (bench) => {
  const [small, large] = [bench.size(200, 20), bench.size(100_000, 200)];
  const stet = await bench.stet();
  const roundsOf = async (length: number, rounds: number): Promise<Costs[]> => {
    const file = fileOf(length);
    return (await bench.interleave([stet], rounds, () => costsOf(stet, file)))[0];
  };
  await roundsOf(bench.size(2_000, 2), 1);
  const [few, many] = [await roundsOf(small, 7), await roundsOf(large, 1)];

  const columns = [
    [`${count(small)} messages`, few, "ms"],
    [`${count(large)} messages`, many, "ms"],
    [`${count(large)} messages: workerd CPU`, many, "cpuMs"],
  ] as const;
  return [...(few[0]?.keys() ?? [])].flatMap((label) =>
    columns.map(([column, rounds, key]): Figure => {
      const samples = rounds.flatMap((costs) => costs.get(label)?.[key] ?? []);
      return { table: "archive", label, column, unit: "ms", samples };
    }),
  );
};
