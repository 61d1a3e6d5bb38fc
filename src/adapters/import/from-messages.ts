import * as z from "zod";
import type { ArchiveItem } from "../../core/archive/items.ts";
import { readParts } from "../../core/archive/parts.ts";
import { type ImportContext, parseAt } from "../../core/archive/reading.ts";
import { hasOutput } from "../../core/fold/fold.ts";
import { idSchema } from "../../core/protocol/fields.ts";
import { FIXED_LIMITS } from "../../core/protocol/limits.ts";
import type { Message } from "../../core/protocol/types.ts";
import type { Entry } from "../../core/session/entries.ts";
import type { TurnRecord } from "../../core/session/records.ts";
import { titleOf } from "../../core/view/title.ts";
import type { LeftOut } from "./left-out.ts";
import { givenTime } from "./times.ts";
import type { Joined } from "./transcript.ts";

/** The whole history is taken to have had the initial state. */
const STATE_ID = 1;

const givenTitle = z.string().trim().min(1).max(FIXED_LIMITS.titleChars);

/** Each input starts a turn, as if it had been sent here, so it can be edited and regenerated. */
export function* fromMessages(
  transcript: Iterable<Joined>,
  title: unknown,
  context: ImportContext,
  leftOut: LeftOut,
): Generator<ArchiveItem, void> {
  /** The newest turn, whose outcome a later reply may still change. */
  let open: TurnRecord | undefined;
  let firstTitle: string | undefined;
  let [position, parent] = [0, 0];
  function link(value: Entry): ArchiveItem {
    if (value.message?.remembered !== false) parent = value.position;
    return { kind: "entries", value };
  }

  for (const message of messagesOf(transcript, context, leftOut)) {
    const { id, role, parts, remembered, status } = message;
    if (role === "user") firstTitle ??= titleOf(parts);
    if (remembered && role === "user") {
      if (open) yield { kind: "turns", value: open };
      open = turnOf(id, (open?.turn.number ?? 0) + 1, parent, context);
    }
    const turn = remembered ? open?.turn : undefined;
    const turnId = turn?.id ?? null;
    yield link({ position: ++position, parent, message: { ...message, position, turnId } });
    if (!turn || role === "user") continue;
    turn.outcome = status === "complete" ? "completed" : "stopped";
    if (status === "complete") continue;
    const note = { kind: "interrupted", outcome: "stopped" } as const;
    yield link({ position: ++position, parent, note, turnId });
  }
  if (open) yield { kind: "turns", value: open };

  const keptTitle = givenTitle.safeParse(title).data?.toWellFormed();
  leftOut.compare("title", title, keptTitle);
  yield {
    kind: "end",
    title: keptTitle ?? (firstTitle || null),
    memory: { position: parent, stateId: STATE_ID },
  };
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
function* messagesOf(
  transcript: Iterable<Joined>,
  { owner, limits, now, newId }: ImportContext,
  leftOut: LeftOut,
): Generator<Message, void> {
  const ids = new Set<string>();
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
    yield {
      id,
      role,
      parts,
      metadata,
      turnId: null,
      author: role === "user" ? owner.id : null,
      createdAt: parseAt(
        `${path}.createdAt`,
        givenTime,
        given.createdAt === "" ? now : (given.createdAt ?? now),
      ),
      position: 0,
      status: role === "assistant" && cutOff ? "interrupted" : "complete",
      remembered: role !== "system" && given.remembered !== false,
    };
  }
}
