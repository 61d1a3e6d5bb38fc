import * as z from "zod";
import { timeSchema } from "../../core/archive/export-schema.ts";
import type { ArchiveItem } from "../../core/archive/items.ts";
import { readParts } from "../../core/archive/parts.ts";
import { type ImportContext, parseAt } from "../../core/archive/reading.ts";
import { idSchema } from "../../core/protocol/fields.ts";
import { FIXED_LIMITS } from "../../core/protocol/limits.ts";
import type { Message } from "../../core/protocol/types.ts";
import type { Entry } from "../../core/session/entries.ts";
import type { TurnRecord } from "../../core/session/records.ts";
import { hasOutput } from "../../core/view/fold.ts";
import { titleOf } from "../../core/view/title.ts";
import type { LeftOut } from "./left-out.ts";
import type { Joined } from "./transcript.ts";

/** The whole history is taken to have had the initial state. */
const STATE_ID = 1;

const TIME_HINT = "Expected a Unix time, or a time with its zone such as 2026-03-01T10:00:00Z";

/** As milliseconds these would be the 1970s, so they are seconds, as OpenAI and Python count. */
const isSeconds = (time: number): boolean => time >= 1e9 && time < 1e11;

const givenTime = z.union(
  [
    timeSchema.transform((time) => Math.round(isSeconds(time) ? time * 1000 : time)),
    z
      .string()
      .regex(/^\d{4}-\d\d-\d\d[T ][\d:.]+ ?(Z|[+-]\d\d:?\d\d)$/i, TIME_HINT)
      .pipe(z.coerce.date(TIME_HINT))
      .transform(Number)
      .pipe(timeSchema),
  ],
  TIME_HINT,
);
const givenTitle = z.string().trim().min(1).max(FIXED_LIMITS.titleChars);

/** Each input starts a turn, as if it had been sent here, so it can be edited and regenerated. */
export function fromMessages(
  transcript: Iterable<Joined>,
  title: unknown,
  context: ImportContext,
  leftOut: LeftOut,
): ArchiveItem[] {
  const messages = messagesOf(transcript, context, leftOut);
  const items: ArchiveItem[] = [];
  const turns: TurnRecord[] = [];
  let [position, parent] = [0, 0];
  function add(entry: Entry): void {
    items.push({ kind: "entries", value: entry });
    if (entry.message?.remembered === false) return;
    parent = entry.position;
  }

  for (const message of messages) {
    const { id, role, remembered, status } = message;
    if (remembered && role === "user") turns.push(turnOf(id, turns.length + 1, parent, context));
    const turn = remembered ? turns.at(-1)?.turn : undefined;
    const turnId = turn?.id ?? null;
    add({ position: ++position, parent, message: { ...message, position, turnId } });
    if (!turn || role === "user") continue;
    turn.outcome = status === "complete" ? "completed" : "stopped";
    if (status === "complete") continue;
    const note = { kind: "interrupted", outcome: "stopped" } as const;
    add({ position: ++position, parent, note, turnId });
  }

  const keptTitle = givenTitle.safeParse(title).data?.toWellFormed();
  leftOut.compare("title", title, keptTitle);
  const firstInput = messages.find(({ role }) => role === "user");
  return [
    ...items,
    ...turns.map((record) => ({ kind: "turns", value: record }) as const),
    {
      kind: "end",
      title: keptTitle ?? (titleOf(firstInput?.parts ?? []) || null),
      memory: { position: parent, stateId: STATE_ID },
    },
  ];
}

function turnOf(
  inputId: string,
  number: number,
  position: number,
  context: ImportContext,
): TurnRecord {
  const id = context.newId();
  return {
    turn: { id, number, inputId, afterMessageId: inputId, outcome: "completed", attempts: 1 },
    before: { position, stateId: STATE_ID },
    user: { id: context.owner.id },
  };
}

/** An id that is missing, taken or not one of Stet's form is replaced. An empty reply is dropped. */
function messagesOf(
  transcript: Iterable<Joined>,
  { owner, limits, now, newId }: ImportContext,
  leftOut: LeftOut,
): Message[] {
  const ids = new Set<string>();
  const messages: Message[] = [];
  for (const { path, role, parts: raw, given } of transcript) {
    const { metadata } = given;
    const parts = readParts(path, { role, parts: raw, metadata }, limits);
    if (role === "assistant" && !hasOutput(parts)) {
      leftOut.add(path, "a reply with nothing to show");
      continue;
    }
    leftOut.compare(`${path}.parts`, raw, parts);
    const wanted = idSchema.safeParse(typeof given.id === "number" ? `${given.id}` : given.id).data;
    const id = wanted === undefined || ids.has(wanted) ? newId() : wanted;
    if (id !== wanted) leftOut.compare(`${path}.id`, given.id, undefined);
    ids.add(id);
    const cutOff =
      given.status === "draft" ||
      given.status === "interrupted" ||
      raw.some((part) => ["streaming", "input-streaming"].includes(Object(part).state));
    messages.push({
      id,
      role,
      parts,
      metadata,
      turnId: null,
      author: role === "user" ? owner.id : null,
      createdAt: parseAt(`${path}.createdAt`, givenTime, given.createdAt ?? now),
      position: 0,
      status: role === "assistant" && cutOff ? "interrupted" : "complete",
      remembered: role !== "system" && given.remembered !== false,
    });
  }
  return messages;
}
