import { isDeepStrictEqual } from "node:util";
import type { Effect, View } from "../../src/core/protocol/types.ts";
import { withOlder } from "../../src/core/view/reduce.ts";
import type { Json } from "../../test/support/caller.ts";
import { eventually } from "../../test/support/wait.ts";
import { textOf } from "../../test/support/watcher.ts";
import type { Patron } from "./patron.ts";

export type Findings = Record<"lost" | "doubled" | "stuck", string[]>;

export interface Payment {
  key: string;
  order: string;
  inputId: string;
}

/** Holds a session that has come to rest against what its patron saw. */
export async function auditSession(patron: Patron, { lost, doubled, stuck }: Findings) {
  const view = await wholeView(patron);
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
  if (again.length !== patron.regenerations) doubled.push(`${about(`${again}`)} had two turns`);
  for (const { id } of view.messages.filter(({ role }) => role === "assistant")) {
    const words = texts.get(id)?.match(/\d+/g) ?? [];
    if (repeatsIn(words).length > 0) doubled.push(`${about(id)}: ${words}`);
    else if (words.some((word, index) => Number(word) !== index))
      lost.push(`${about(id)}: ${words}`);
  }
  for (const { id, outcome } of view.turns) if (!outcome) stuck.push(`${about(id)} has no outcome`);
  for (const { id } of view.queue) stuck.push(`${about(id)} is still queued`);
  for (const tab of patron.tabs) {
    const agrees = () => {
      const { messages = [], seq } = tab.current.view ?? {};
      return seq === view.seq && isDeepStrictEqual(messages, view.messages.slice(-messages.length));
    };
    await eventually(agrees).catch(() => stuck.push(`${patron.id}: a tab differs from a reload`));
  }
  return { view, effects: await allEffects(patron) };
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

async function wholeView(patron: Patron): Promise<View> {
  let view: View = await patron.query({ type: "view" });
  while (view.hasMore) {
    view = withOlder(view, await patron.query({ type: "messages", before: view.messages[0]?.id }));
  }
  return view;
}

async function allEffects(patron: Patron): Promise<Effect[]> {
  const effects: Effect[] = [];
  for (let page: Json = { hasMore: true }; page.hasMore; effects.unshift(...page.effects)) {
    page = await patron.query({ type: "effects", before: effects[0]?.id });
  }
  return effects;
}

function repeatsIn(values: string[]): string[] {
  const seen = new Set<string>();
  return values.filter((value) => seen.size === seen.add(value).size);
}
