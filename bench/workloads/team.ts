import { once } from "node:events";
import { WebSocket } from "ws";
import { PROBE_START, SUBPROTOCOL } from "../../src/core/protocol/events.ts";
import { eventually, many, timed, type Workload } from "../harness/bench.ts";
import { count } from "../report/figure.ts";
import { Stet } from "../stet/side.ts";

class Team extends Stet {
  protected override readonly objects = { Chat: "Chat", Directory: "Directory" };

  /** An operator's inbox, which counts the changes that it is sent. */
  async inbox(): Promise<{ socket: WebSocket; changes: number }> {
    const socket = new WebSocket(`${this.runtime.url}/team/ws`, SUBPROTOCOL);
    const inbox = { socket, changes: 0 };
    socket.on("message", (data) => {
      const frame = String(data);
      if (frame.startsWith(PROBE_START)) socket.send(frame);
      else if (frame.startsWith('{"type":"session",')) inbox.changes++;
    });
    await once(socket, "message");
    return inbox;
  }
}

export const teamList: Workload = async (bench) => {
  const [sessions, operators] = [bench.size(20_000, 100), bench.size(20, 2)];
  const changes = bench.size(2_000, 20);
  const team = new Team(bench.model);
  try {
    await team.start({ worker: "team" });
    for (let from = 0; from < sessions; from += changes)
      await team.post("/changes", { from, count: changes });

    const pageMs = async (query: string): Promise<number[]> =>
      (
        await bench.interleave([query], 5, async () => {
          const [, ms] = await timed(async () =>
            (await team.fetch(`/team/sessions${query}`)).text(),
          );
          return ms;
        })
      )[0];
    const [first, unmatched] = [await pageMs(""), await pageMs("?status=crashed")];

    const inboxes = await many(operators, () => team.inbox());
    const [, ms] = await timed(async () => {
      await team.post("/changes", { from: 0, count: changes });
      await eventually(() => inboxes.every((inbox) => inbox.changes === changes));
    });
    for (const { socket } of inboxes) socket.terminate();

    const list = `A team's list of ${count(sessions)} sessions`;
    const table = "capacity";
    return [
      {
        table,
        label: `${list}: changes, each sent to ${operators} operators`,
        unit: "a second",
        samples: [(changes * 1000) / ms],
      },
      { table, label: `${list}: its first page`, unit: "ms", samples: first },
      { table, label: `${list}: a filter that reads every row`, unit: "ms", samples: unmatched },
    ];
  } finally {
    await team.runtime.stop();
  }
};
