import { isDeepStrictEqual } from "node:util";
import type { Effect, View } from "../../src/core/protocol/types.ts";
import type { Json } from "../../test/support/caller.ts";
import { eventually } from "../../test/support/wait.ts";
import { textOf } from "../../test/support/watcher.ts";
import type { Patron } from "./patron.ts";
import type { Person } from "./person.ts";
import { SECRET } from "./secret.ts";

export type Findings = Record<"lost" | "doubled" | "stuck" | "leaked", string[]>;

export interface Payment {
  key: string;
  order: string;
  inputId: string;
}

/** Holds a session that has come to rest against what its patron saw. */
export async function auditSession(patron: Patron, findings: Findings) {
  const { lost, doubled, stuck, leaked } = findings;
  const [view, outside] = [await patron.operator.wholeView(), await patron.customer.wholeView()];
  const texts = new Map(view.messages.map((message) => [message.id, textOf(message)]));
  const about = (id: string) => `${patron.id} ${id}`;
  for (const [id, text] of patron.seen) {
    if (!texts.get(id)?.startsWith(text)) lost.push(`${about(id)}: "${text}" was seen`);
  }
  for (const id of patron.acknowledged) {
    if (!texts.has(id) && !patron.discarded.has(id)) lost.push(`${about(id)} was acknowledged`);
  }
  for (const id of repeatsIn(view.messages.map(({ id }) => id))) doubled.push(about(id));
  const again = repeatsIn(view.turns.map(({ inputId }) => inputId));
  if (again.length > patron.furtherTurns) doubled.push(`${about(`${again}`)} had two turns`);
  for (const { id } of view.messages.filter(({ role }) => role === "assistant")) {
    const words = texts.get(id)?.match(/\d+/g) ?? [];
    if (repeatsIn(words).length > 0) doubled.push(`${about(id)}: ${words}`);
    else if (words.some((word, index) => Number(word) !== index))
      lost.push(`${about(id)}: ${words}`);
  }
  for (const { id, outcome } of view.turns) if (!outcome) stuck.push(`${about(id)} has no outcome`);
  for (const { id } of view.queue) stuck.push(`${about(id)} is still queued`);
  await auditTabs(patron.operator, view, findings);
  await auditTabs(patron.customer, outside, findings);
  if (patron.sawSecret || JSON.stringify(outside).includes(SECRET)) leaked.push(about("customer"));
  for (const { id } of outside.messages.filter(({ id }) => id.startsWith("firing-")))
    leaked.push(about(id));
  auditReminders(patron, view, findings);
  await auditFiles(patron, findings);
  const jobs = () => patron.storage.query("SELECT key FROM jobs WHERE key != 'sweep-files'");
  await eventually(() => jobs().length === 0).catch(() =>
    stuck.push(about(JSON.stringify(jobs()))),
  );
  const { summary, firstMessageId } = await patron.operator.query({ type: "context" });
  if (firstMessageId !== null && summary === null) lost.push(about("is cut, with no summary"));
  return { view, effects: await allEffects(patron.operator) };
}

async function auditTabs({ tabs }: Person, view: View, { stuck }: Findings): Promise<void> {
  for (const tab of tabs) {
    // A summary may have been stored since.
    const agrees = () => {
      const { messages = [], seq = 0 } = tab.current.view ?? {};
      return seq >= view.seq && isDeepStrictEqual(messages, view.messages.slice(-messages.length));
    };
    await eventually(agrees).catch(() => stuck.push(`${view.id}: a tab differs from a reload`));
  }
}

function auditReminders({ reminders }: Patron, { messages }: View, findings: Findings): void {
  const fired = messages.filter(({ id }) => id.startsWith("firing-")).map(textOf);
  for (const text of repeatsIn(fired)) findings.doubled.push(`${text} fired twice`);
  for (const text of reminders)
    if (!fired.includes(text)) findings.lost.push(`${text} never fired`);
}

async function auditFiles({ id, files, operator }: Patron, { lost }: Findings): Promise<void> {
  for (const [url, bytes] of files) {
    const stored = await operator.download(url).catch(() => undefined);
    if (!stored?.equals(bytes)) lost.push(`${id} ${url} is not the file that was sent`);
  }
}

/** Holds the sessions' ledgers against what the receiver really got. */
export function auditPayments(payments: Payment[], effects: Effect[], findings: Findings): void {
  const statuses = new Map(effects.map(({ id, status }) => [id, status]));
  const paid = new Set(payments.map(({ key }) => key));
  // A new input may ask again for what is known to be paid. Nothing else may pay twice (E6, E7).
  for (const [order, same] of Map.groupBy(payments, ({ order }) => order)) {
    const afterDoubt = same.slice(0, -1).some(({ key }) => statuses.get(key) !== "done");
    const twice = (field: keyof Payment) => repeatsIn(same.map((each) => each[field])).length > 0;
    if (afterDoubt || twice("key") || twice("inputId")) {
      findings.doubled.push(`${order} was paid twice`);
    }
  }
  for (const key of paid) {
    const status = statuses.get(key) ?? "missing";
    if (status === "missing" || status === "failed")
      findings.lost.push(`${key} was paid but is ${status}`);
  }
  for (const [key, status] of statuses) {
    if (status === "running") findings.stuck.push(`${key} is still running`);
    if (status === "done" && !paid.has(key)) findings.lost.push(`${key} is done but was not paid`);
  }
}

export async function allEffects(operator: Person): Promise<Effect[]> {
  const effects: Effect[] = [];
  for (let page: Json = { hasMore: true }; page.hasMore; effects.unshift(...page.effects)) {
    page = await operator.query({ type: "effects", before: effects[0]?.id });
  }
  return effects;
}

function repeatsIn(values: string[]): string[] {
  const seen = new Set<string>();
  return values.filter((value) => seen.size === seen.add(value).size);
}
