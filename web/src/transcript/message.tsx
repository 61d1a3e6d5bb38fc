import "./message.css";
import { EyeOff, Pencil, RefreshCw } from "lucide-react";
import { memo, type ReactNode, useEffect } from "react";
import type { LeftOutReason, Message, Part, Turn } from "stet/client";
import { useDraft, writeDraft } from "../composer/drafts.ts";
import { Parts } from "../content/parts.tsx";
import { Address } from "../desk/address.tsx";
import { isExposed } from "../desk/approval-requests.ts";
import { EraseButton } from "../desk/erase-button.tsx";
import { Ratings, Thumbs } from "../desk/feedback.tsx";
import { LeftOut } from "../model-input/left-out.tsx";
import { TurnButton } from "../model-input/turn-button.tsx";
import { SendAgain } from "../recovery/send-again.tsx";
import { elementIdOf } from "../search/use-jump.ts";
import { useControls, useNameOf } from "../session/context.ts";
import { TimelineButton } from "../trace/timeline-button.tsx";
import { CopyButton } from "../ui/copy-button.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { TaskIcon } from "../ui/task-button.tsx";
import { textOf, timeOf } from "../wording.ts";
import { ChangesButton } from "../workspace/changes-button.tsx";
import { EditForm, editDraftOf } from "./edit-form.tsx";
import { type Seam, withSeam } from "./seams.ts";
import { Versions } from "./versions.tsx";
import { Working } from "./working.tsx";

interface Props extends Seam {
  message: Message;
  /** Whether it is the last one that the agent remembers. */
  isNewest: boolean;
  /** Whether it was forgotten in the recovery from a crash. */
  isAfterCrash?: boolean;
  /** Given for a turn's last reply. */
  turn?: Turn;
  /** Why the model does not get all of it. */
  leftOut?: LeftOutReason;
}

const ROLES = { user: "User", assistant: "Assistant", system: "System" };
const FORGOTTEN = {
  recovery: "Not remembered after recovery",
  revert: "Reverted, not remembered",
  edit: "Replaced, not remembered",
};

export const MessageItem = memo(function MessageItem(props: Props): ReactNode {
  const { message, isNewest, isAfterCrash, turn, leftOut } = props;
  const { role, author, parts, status, forgottenBy, createdAt, to, erased } = message;
  const nameOf = useNameOf();
  const {
    id: sessionId,
    userId,
    role: reader,
    isOutside,
    isChild,
    status: sessionStatus,
  } = useControls();
  // A note was never the agent's to remember, so it has not been forgotten.
  const remembered = message.remembered || to === "staff";
  const editDraft = editDraftOf(sessionId, message.id);
  const isEditing = useDraft(editDraft, "text") !== undefined && remembered && !erased;
  useEffect(() => {
    if (erased) writeDraft(editDraft, "text");
  }, [erased, editDraft]);

  const isCustomer = reader === "customer";
  const shown = isCustomer
    ? parts.filter((part) => !("toolCallId" in part) || isExposed(part))
    : parts;
  const isWorking = status === "draft" && (sessionStatus === "running" || parts.some(isUnderWay));
  if (isCustomer && !erased && !isWorking && shown.every(({ type }) => type === "step-start")) {
    return null;
  }
  // The one note with no author is the agent's reason for asking for a person.
  const ownName = author === null ? ROLES[to ? "assistant" : role] : nameOf(author);
  // A child's task is stored in the name of the person whose turn delegated it.
  const isTask = isChild && role === "user" && !message.steer;
  const isStaff = isCustomer && isFromStaff(message, userId);
  const standing = message.guest ? author !== userId && "Guest" : isStaff && "Staff";
  const name = isTask ? "Task" : ownName;
  return (
    <article
      id={elementIdOf(message.id)}
      tabIndex={-1}
      data-to={to}
      className="message"
      data-role={role}
      data-own={role === "user" && !isTask && author === userId && userId !== null}
      data-status={status}
      data-remembered={remembered}
      aria-label={name}
    >
      <header>
        <strong className="clip">{name}</strong>
        {standing && <span className="badge">{standing}</span>}
        <Address to={to} />
        <time>{timeOf(createdAt)}</time>
        {turn?.model && <span className="clip model">{turn.model}</span>}
        {message.steer && <span>Sent mid-reply</span>}
        {message.editOf && <span>Edited</span>}
        <Actions message={message} isNewest={isNewest} />
      </header>
      {isEditing ? (
        <EditForm message={message} />
      ) : (
        <div className="body">
          {erased && <p className="erased">This message was erased.</p>}
          <Parts
            parts={withSeam(shown, props)}
            isReply={role === "assistant"}
            isPartial={status === "draft"}
          />
        </div>
      )}
      <footer>
        {status === "draft" && <Working message={message} />}
        <Versions message={message} />
        {turn?.changedFiles && remembered && !isOutside ? (
          <ChangesButton turnId={turn.id} changedFiles={turn.changedFiles} />
        ) : null}
        {status === "interrupted" && (
          <span className="badge" data-tone="warning">
            Interrupted
          </span>
        )}
        {!remembered && (
          <span className="forgotten">
            <EyeOff />{" "}
            {forgottenBy ? FORGOTTEN[isAfterCrash ? "recovery" : forgottenBy] : "Not remembered"}
          </span>
        )}
        {leftOut && remembered && <LeftOut messageId={message.id} reason={leftOut} />}
        {role === "user" && forgottenBy === "revert" && <SendAgain input={message} />}
        {role === "assistant" && <Ratings messageId={message.id} />}
      </footer>
    </article>
  );
});

/** A customer's message starts a turn, except during a takeover. What staff write to the customer never does. */
function isFromStaff({ author, turnId }: Message, userId: string | null): boolean {
  return author !== null && author !== userId && turnId === null;
}

function isUnderWay(part: Part): boolean {
  return "toolCallId" in part && part.state === "input-available";
}

function Actions({ message, isNewest }: Props): ReactNode {
  const { id: messageId, role, parts, turnId, remembered } = message;
  const { id, command, isOwner, isOutside, isHeld, canWrite, status } = useControls();
  if (message.status === "draft" || message.erased) return null;
  const canRedo = isOwner && status === "idle" && !isHeld && remembered && turnId !== null;
  const text = textOf(parts);
  return (
    <span className="on-hover">
      {text && <CopyButton label="Copy message" text={text} />}
      {role === "assistant" && canWrite && <Thumbs messageId={messageId} />}
      {role === "assistant" && turnId !== null && !isOutside && <TurnButton turnId={turnId} />}
      {role === "assistant" && turnId !== null && !isOutside && <TimelineButton turnId={turnId} />}
      {canRedo && role === "user" && (
        <IconButton
          icon={Pencil}
          label="Edit"
          onClick={() => writeDraft(editDraftOf(id, messageId), "text", text)}
        />
      )}
      {canRedo && role === "assistant" && isNewest && (
        <TaskIcon
          icon={RefreshCw}
          label="Regenerate"
          task={() => command({ type: "regenerate", messageId })}
        />
      )}
      <EraseButton message={message} />
    </span>
  );
}
