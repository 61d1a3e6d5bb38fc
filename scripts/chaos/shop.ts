import { setTimeout as sleep } from "node:timers/promises";
import { type Receiver, startReceiver } from "../../test/app/receiver.ts";
import { Random } from "../../test/simulator/random.ts";
import { type Server, startServer } from "../../test/support/server.ts";
import { eventually } from "../../test/support/wait.ts";
import { auditPayments, auditSession, type Findings } from "./audit.ts";
import { Patron } from "./patron.ts";
import { SECRET } from "./secret.ts";

/** Many sessions of short turns, in which customers order and pay while operators watch. */
export async function runShop(
  { kills, sessions, seed }: Record<"kills" | "sessions" | "seed", number>,
  findings: Findings,
): Promise<void> {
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
    console.log(`Killing workerd ${kills} times under ${sessions} sessions.`);
    await Promise.all(patrons.map((patron, index) => patron.open((index + 1) % 3)));
    let finishing = false;
    const working = patrons.map((patron) =>
      patron.work(() => finishing).catch((error) => findings.stuck.push(`${patron.id}: ${error}`)),
    );
    await killRepeatedly(kills, new Random(seed), server, receiver).catch((error) =>
      findings.stuck.push(`No work went on: ${error}`),
    );
    finishing = true;
    await Promise.all(working);
    await report(patrons, server, receiver, findings);
  } finally {
    for (const tab of patrons.flatMap(({ customer, operator }) => [
      ...customer.tabs,
      ...operator.tabs,
    ]))
      tab.close();
    await server.stop();
    receiver.stop();
  }
}

/** Most kills wait until work has resumed. The rest fall in the midst of recovery. */
async function killRepeatedly(
  kills: number,
  moments: Random,
  server: Server,
  receiver: Receiver,
): Promise<void> {
  for (let kill = 1; kill <= kills; kill++) {
    const paid = receiver.requests.length;
    if (kill === 1 || moments.chance(0.8)) await eventually(() => receiver.requests.length > paid);
    await sleep(moments.between(0, 900));
    await server.kill();
    if (kill % 20 === 0) console.log(`${kill} kills`);
  }
}

async function report(
  patrons: Patron[],
  server: Server,
  receiver: Receiver,
  findings: Findings,
): Promise<void> {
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
  if (crashes === 0) findings.stuck.push("No kill hit a running turn, so this run shows nothing.");
}

function tally(names: string[]): string {
  const groups = [...Map.groupBy(names.toSorted(), (name) => name)];
  return groups.map(([name, { length }]) => `${length} ${name}`).join(", ") || "none";
}
