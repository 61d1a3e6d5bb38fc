import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { startReceiver } from "../test/app/receiver.ts";
import { Random } from "../test/simulator/random.ts";
import { startServer } from "../test/support/server.ts";
import { eventually } from "../test/support/wait.ts";
import { auditPayments, auditSession, type Findings } from "./chaos/audit.ts";
import { Patron } from "./chaos/patron.ts";
import { SECRET } from "./chaos/secret.ts";

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { kills: text, seed: text, sessions: text } });
const kills = Number(values.kills ?? 20);
const sessions = Number(values.sessions ?? 12);
const seed = Number(values.seed ?? Date.now() % 1_000_000);
if (![kills - 1, sessions - 1, seed].every((value) => Number.isInteger(value) && value >= 0)) {
  console.error("Usage: npm run chaos -- [--kills 20] [--sessions 12] [--seed N]");
  process.exit(2);
}

const findings: Findings = { lost: [], doubled: [], stuck: [], leaked: [] };
const moments = new Random(seed);
// It answers late, so that some kills fall between a payment and its result.
const receiver = await startReceiver((response) => setTimeout(() => response.end("Paid."), 80));
const server = await startServer({
  entry: "scripts/chaos/worker.ts",
  objects: { MANUAL: "Manual", CONTINUE: "Continue" },
  vars: { RECEIVER_URL: receiver.url },
});
const patrons = Array.from({ length: sessions }, (_, index) => {
  const kind = index % 2 === 0 ? "Manual" : "Continue";
  return new Patron(server, kind, `session-${index}`, new Random(seed + index + 1));
});

try {
  console.log(`Killing workerd ${kills} times under ${sessions} sessions, with seed ${seed}.`);
  await Promise.all(patrons.map((patron, index) => patron.open((index + 1) % 3)));
  let finishing = false;
  const working = patrons.map((patron) =>
    patron.work(() => finishing).catch((error) => findings.stuck.push(`${patron.id}: ${error}`)),
  );
  await killRepeatedly().catch((error) => findings.stuck.push(`No work went on: ${error}`));
  finishing = true;
  await Promise.all(working);
  await report();
} finally {
  for (const tab of patrons.flatMap(({ customer, operator }) => [
    ...customer.tabs,
    ...operator.tabs,
  ]))
    tab.close();
  await server.stop();
  receiver.stop();
}

/** Most kills wait until work has resumed. The rest fall in the midst of recovery. */
async function killRepeatedly(): Promise<void> {
  for (let kill = 1; kill <= kills; kill++) {
    const paid = receiver.requests.length;
    if (kill === 1 || moments.chance(0.8)) await eventually(() => receiver.requests.length > paid);
    await sleep(moments.between(0, 900));
    await server.kill();
    if (kill % 20 === 0) console.log(`${kill} kills`);
  }
}

async function report(): Promise<void> {
  const audited = await Promise.all(patrons.map((patron) => auditSession(patron, findings)));
  const effects = audited.flatMap(({ effects }) => effects);
  const payments = receiver.requests.map(({ headers, body }) => ({
    key: `${headers["idempotency-key"]}`,
    order: body,
    inputId: `${headers["input-id"]}`,
  }));
  auditPayments(payments, effects, findings);
  const isTelling = (line: string) => line.includes(SECRET) || / (order|reminder) \d/.test(line);
  findings.leaked.push(...server.logs.filter(isTelling).map((line) => `logged: ${line}`));

  const turns = audited.flatMap(({ view }) => view.turns);
  const crashes = turns.reduce(
    (sum, { attempts, outcome }) => sum + attempts - (outcome === "crashed" ? 0 : 1),
    0,
  );
  console.log(`Turns: ${tally(turns.map(({ outcome }) => `${outcome}`))}`);
  console.log(`Attempts that crashed: ${crashes}`);
  console.log(`Recoveries by hand: ${tally(patrons.flatMap(({ recoveries }) => recoveries))}`);
  console.log(`Payments received: ${payments.length}`);
  console.log(`Effects: ${tally(effects.map(({ status }) => status))}`);
  const total = (count: (patron: Patron) => number) =>
    patrons.reduce((sum, one) => sum + count(one), 0);
  console.log(`Files: ${total(({ files }) => files.size)}`);
  console.log(`Schedules: ${total(({ reminders }) => reminders.length)}`);
  const summaries =
    "SELECT 1 FROM contexts GROUP BY body ->> 'summary' HAVING body ->> 'summary' NOTNULL";
  console.log(`Summaries: ${total(({ storage }) => storage.query(summaries).length)}`);
  for (const [kind, list] of Object.entries(findings)) {
    console.log([`${kind}: ${list.length}`, ...list.slice(0, 20)].join("\n  "));
  }
  if (crashes === 0) console.log("No kill hit a running turn, so this run shows nothing.");
  if (crashes === 0 || Object.values(findings).flat().length > 0) process.exitCode = 1;
}

function tally(names: string[]): string {
  const groups = [...Map.groupBy(names.toSorted(), (name) => name)];
  return groups.map(([name, { length }]) => `${length} ${name}`).join(", ") || "none";
}
