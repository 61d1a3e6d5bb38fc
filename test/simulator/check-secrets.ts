import type { Caller } from "../../src/core/session/access.ts";
import type { Machine } from "./machine.ts";
import type { World } from "./world.ts";

/** Ends the text of each message that is `to` the staff or the agent, and each word of a child. */
export const ASIDE = "_aside";

/** What the scripted agent puts in its reasoning, tool data, state and errors. */
const WORKINGS = /_aside|child-|Hmm\.|"order"|"receipt"|"noted"|"notes"|Overloaded|declined|signed/;

/** O1, for each frame and answer as it leaves the object. */
export function checkOutsider(world: World, machine: Machine, { user }: Caller, sent: string) {
  const { roles, isCustomers } = machine.auditor.model;
  if (user && (!isCustomers || roles.get(user.id) === "operator")) return;
  world.count(`seen: frame for a ${user ? "customer" : "share"}`);
  const leak = WORKINGS.exec(sent.replace(/"receipt":\{"id":""/, ""));
  world.check(!leak, "O1: an outside reader got the workings.", leak?.[0], sent);
}

/** D1, D2. No row holds the words of an erased message, or of a deleted session. */
export function checkRows(world: World, { disk, auditor }: Machine): void {
  const texts = auditor.deleted ? ["say-\\w+", "w\\d\\w*"] : erasedWords(auditor);
  if (texts.length === 0) return;
  const pattern = new RegExp(`\\b(${texts.join("|")})\\b`);
  const all = (query: string) => disk.database.all<Record<string, string>>(query);
  for (const { name } of all("SELECT name FROM sqlite_master WHERE type = 'table'")) {
    // A cron schedule keeps the text that it will send again.
    if (name === "schedules" && !auditor.deleted) continue;
    const found = pattern.exec(JSON.stringify(all(`SELECT * FROM ${name}`)));
    world.check(!found, "D1, D2: a row keeps what was erased.", name, found?.[0]);
  }
  world.count(`seen: rows scanned after ${auditor.deleted ? "a delete" : "an erasure"}`);
}

function erasedWords({ model, moments, view }: Machine["auditor"]): string[] {
  const words = new Set<string>();
  for (const moment of model.erased.size > 0 ? moments : []) {
    for (const { id, parts } of moment ? [...moment.view.messages, ...moment.view.queue] : []) {
      for (const part of model.erased.has(id) ? parts : []) {
        if (part.type !== "text") continue;
        for (const word of part.text.match(/say-\w+|w\d+/g) ?? []) words.add(word);
      }
    }
  }
  // Each firing of a cron schedule has the same text.
  const standing = JSON.stringify([view?.messages, view?.schedules]);
  // A regeneration gives a steer again as a new message, which has to be erased by itself.
  const steers = JSON.stringify(view?.messages.filter(({ steer }) => steer) ?? []);
  return [...words].filter(
    (word) => !(word.endsWith(ASIDE) && standing.includes(word)) && !steers.includes(`"${word}"`),
  );
}
