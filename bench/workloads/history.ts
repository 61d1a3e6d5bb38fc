import { HISTORY_REPLY_TOKENS, history, timed, type Workload } from "../harness/bench.ts";
import { script } from "../harness/script.ts";
import type { Side } from "../harness/side.ts";
import { compare, count, median } from "../report/figure.ts";

export const longSession: Workload = async (bench) => {
  const length = bench.size(10_000, 100);
  const [stet, peer] = await bench.both();
  const subjects: [[Side, string], [Side, string]] = [
    [stet, await stet.create(history(length))],
    [peer, await peer.create(history(length))],
  ];
  const visit = async ([side, session]: [Side, string]) => {
    const [viewer, openMs] = await timed(() => side.open(session));
    viewer.expect(HISTORY_REPLY_TOKENS);
    const { bytes } = viewer;
    const reply = script({ tokens: HISTORY_REPLY_TOKENS, perSecond: 500 });
    const { firstTokenMs } = await viewer.turn(reply);
    viewer.close();
    const { promptBytes = 0 } = (await bench.model.call(reply)) ?? {};
    return { openMs, bytes, firstTokenMs, promptBytes };
  };
  // A long prompt takes paths that the short turns of the warm-up did not.
  await bench.interleave(subjects, 2, visit);
  const whole = await bench.interleave(subjects, 7, visit);

  const prompts = compare(whole, ({ promptBytes }) => promptBytes / 1024);
  const share = median(prompts.samples) / median(prompts.baseline ?? []);
  await peer.start({
    worker: "trimmed",
    vars: { PROMPT_MESSAGES: `${Math.ceil(length * share)}` },
  });
  await peer.warmUp(bench.size(20, 1));
  await bench.interleave(subjects, 3, visit);
  const trimmed = await bench.interleave(subjects, 5, visit);

  const at = `at ${count(length)} messages`;
  const judged = { table: "peer", unit: "ms", charted: true } as const;
  return [
    { ...judged, label: `Open ${at}`, ...compare(whole, ({ openMs }) => openMs) },
    { ...judged, label: `First token ${at}`, ...compare(whole, (one) => one.firstTokenMs) },
    {
      table: "more",
      label: `Open ${at}: download`,
      unit: "KB",
      ...compare(whole, ({ bytes }) => bytes / 1024),
    },
    { table: "more", label: `Prompt ${at}`, unit: "KB", ...prompts },
    {
      table: "more",
      label: `First token ${at}, the peer's prompt cut to the size of Stet's`,
      unit: "ms",
      ...compare(trimmed, ({ firstTokenMs }) => firstTokenMs),
    },
  ];
};
