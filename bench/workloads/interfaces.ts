import { fork } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import type { Bench, Workload } from "../harness/bench.ts";
import { script } from "../harness/script.ts";
import { count, type Figure } from "../report/figure.ts";
import {
  agui,
  chat,
  events,
  handleAsk,
  handleWatch,
  type Interface,
  socket,
} from "../stet/interfaces.ts";
import type { Stet } from "../stet/side.ts";

const RUNNER_SECRET = "bench";
const SHORT_TOKENS = 10;

type Subject = [label: string, stet: Stet, through: Interface];

/** The Worker is told its own address when it starts, so its port is chosen first. */
async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function measure(bench: Bench, subjects: Subject[]): Promise<Figure[]> {
  const longTokens = bench.size(5_000, 50);
  const replies = (tokens: number, rounds: number) =>
    bench.interleave(subjects, rounds, async ([, stet, through]) => {
      const session = await stet.create();
      const before = stet.runtime.cpuMs();
      const times = await through(stet, session, script({ tokens }));
      return { ...times, cpuMs: stet.runtime.cpuMs() - before };
    });
  // The warm-up has only used the socket.
  if (!bench.smoke) await replies(200, 3);
  const [short, long] = [await replies(SHORT_TOKENS, 11), await replies(longTokens, 3)];

  const columns = [
    ["First token", short, "firstTokenMs"],
    [`${SHORT_TOKENS} tokens`, short, "endMs"],
    [`${count(longTokens)} tokens`, long, "endMs"],
    [`${count(longTokens)} tokens: workerd CPU`, long, "cpuMs"],
  ] as const;
  return subjects.flatMap(([label], at) =>
    columns.map(([column, rounds, key]): Figure => {
      const samples = rounds[at]?.map((round) => round[key]) ?? [];
      return { table: "interfaces", label, column, unit: "ms", samples };
    }),
  );
}

/** The same reply, as fast as the model can send it, through each interface. */
export const interfaces: Workload = async (bench) => {
  const program = join(import.meta.dirname, "../stet/node-runner.ts");
  const runner = fork(program, [bench.model.url, RUNNER_SECRET]);
  try {
    const [runnerPort] = await once(runner, "message", { signal: AbortSignal.timeout(60_000) });
    const port = await freePort();
    const vars = {
      DISPATCH_URL: `http://127.0.0.1:${runnerPort}`,
      API_URL: `http://127.0.0.1:${port}`,
      RUNNER_SECRET,
    };
    const remote = await bench.stet({ worker: "remote", port, vars });
    const local = await bench.stet({ worker: "handle" });
    return await measure(bench, [
      ["The socket", local, socket],
      ["`/events`", local, events],
      ["`/chat`", local, chat],
      ["`/agui`", local, agui],
      ["A handle's `watch`", local, handleWatch],
      ["A handle's `ask`", local, handleAsk],
      ["A Node runner, read on the socket", remote, socket],
    ]);
  } finally {
    runner.kill();
  }
};
