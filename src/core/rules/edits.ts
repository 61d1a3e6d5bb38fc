import type { Giver } from "../commands/row.ts";
import { refuse } from "../protocol/errors.ts";
import type { Receipt } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { type Link, stored, type TurnRecord } from "../session/records.ts";
import { tellForgottenEffects } from "./effect-notes.ts";
import type { InputBody, WhenBusy } from "./inputs.ts";
import { acceptInput, senderOf } from "./inputs.ts";
import { turnRecord } from "./open-turn.ts";
import { rewind } from "./revert.ts";
import { answerInput, startTurn } from "./turns.ts";

interface Redo {
  messageId: string;
  metadata?: unknown;
  whenBusy?: WhenBusy;
}

type Restarted = { messageId: string; turnId: string; receipt: Receipt };

/** S5. The old input and all after it are forgotten, and a new input takes its place. */
export function edit(change: Change, body: Redo & InputBody, { user, id }: Giver): Restarted {
  const { link, record } = turnToRedo(change, body);
  if (link.role !== "user") refuse("invalid", "Only an input can be edited.");
  const input = { ...acceptInput(change, body, user, id), turnId: change.newId() };
  const receipt = rewind(change, record.before);
  startTurn(change, { input, ...senderOf(change, user, body) }, body.messageId);
  return { messageId: id, turnId: input.turnId, receipt };
}

/** S5. The input stays and is answered again. It is named by itself or by its reply. */
export function regenerate(change: Change, body: Redo, { user }: Giver): Restarted {
  const { turn, before, metadata } = turnToRedo(change, body).record;
  const { inputId } = turn;
  const position = stored(change.records.entries.find(inputId), "a turn's input");
  const receipt = rewind(change, { position, stateId: before.stateId });
  const turnId = change.newId();
  tellForgottenEffects(change);
  const sender = senderOf(change, user, { metadata: body.metadata ?? metadata });
  answerInput(change, { turnId, inputId, before }, sender);
  return { messageId: inputId, turnId, receipt };
}

function turnToRedo(
  change: Change,
  { messageId, whenBusy }: Redo,
): { link: Link; record: TurnRecord } {
  const { head, records, draft } = change;
  if (head.turn && whenBusy !== "interrupt") {
    refuse("busy", "A turn is in progress. Stop it first.");
  }
  const drafted = draft?.id === messageId ? draft.turnId : null;
  const id = drafted === null ? messageId : turnRecord(change, drafted).turn.inputId;
  const position = records.entries.find(id) ?? refuse("not_found", "There is no such message.");
  const link = records.entries.link(position);
  if (link.turnId === null) refuse("failed_precondition", "That message belongs to no turn.");
  return {
    link: drafted ? { ...link, role: "assistant" } : link,
    record: turnRecord(change, link.turnId),
  };
}
