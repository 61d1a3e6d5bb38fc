import "./message.css";
import { EyeOff, Pencil, RefreshCw } from "lucide-react";
import { memo, type ReactNode } from "react";
import type { LeftOutReason, Message } from "stet/client";
import { useDraft, writeDraft } from "../composer/drafts.ts";
import { Parts } from "../content/parts.tsx";
import { LeftOut } from "../model-input/left-out.tsx";
import { TurnButton } from "../model-input/turn-button.tsx";
import { SendAgain } from "../recovery/send-again.tsx";
import { useControls, useNameOf } from "../session/context.ts";
import { CopyButton } from "../ui/copy-button.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { TaskIcon } from "../ui/task-button.tsx";
import { textOf, timeOf } from "../wording.ts";
import { EditForm, editDraftOf } from "./edit-form.tsx";
import { Working } from "./working.tsx";

interface Props {
  message: Message;
  /** Whether it is the last one that the agent remembers. */
  isNewest: boolean;
  /** Why the model does not get all of it. */
  leftOut?: LeftOutReason;
}

const ROLES = { user: "User", assistant: "Assistant", system: "System" };
const FORGOTTEN = { revert: "Not remembered after recovery", edit: "Replaced, not remembered" };

export const MessageItem = memo(function MessageItem(props: Props): ReactNode {
  const { message, isNewest, leftOut } = props;
  const { role, author, parts, status, remembered, forgottenBy, createdAt } = message;
  const nameOf = useNameOf();
  const { id: sessionId, userId } = useControls();
  const isEditing =
    useDraft(editDraftOf(sessionId, message.id), "text") !== undefined && remembered;
  const name = author === null ? ROLES[role] : nameOf(author);
  return (
    <article
      className="message"
      data-role={role}
      data-own={role === "user" && author === userId && userId !== null}
      data-status={status}
      data-remembered={remembered}
      aria-label={name}
    >
      <header>
        <strong className="clip">{name}</strong>
        <time>{timeOf(createdAt)}</time>
        {message.editOf && <span>Edited</span>}
        <Actions message={message} isNewest={isNewest} />
      </header>
      {isEditing ? (
        <EditForm message={message} />
      ) : (
        <div className="body">
          <Parts parts={parts} isReply={role === "assistant"} isPartial={status !== "complete"} />
          {status === "draft" && <Working parts={parts} />}
        </div>
      )}
      <footer>
        {status === "interrupted" && (
          <span className="badge" data-tone="warning">
            Interrupted
          </span>
        )}
        {!remembered && (
          <span className="forgotten">
            <EyeOff /> {forgottenBy ? FORGOTTEN[forgottenBy] : "Not remembered"}
          </span>
        )}
        {leftOut && remembered && <LeftOut messageId={message.id} reason={leftOut} />}
        {role === "user" && forgottenBy === "revert" && <SendAgain parts={parts} />}
      </footer>
    </article>
  );
});

function Actions({ message, isNewest }: Props): ReactNode {
  const { id: messageId, role, parts, turnId, remembered } = message;
  const { id, command, isOwner, isOutside, status } = useControls();
  if (message.status === "draft") return null;
  const canRedo = isOwner && status === "idle" && remembered && turnId !== null;
  const text = textOf(parts);
  return (
    <span className="on-hover">
      {text && <CopyButton label="Copy message" text={text} />}
      {role === "assistant" && turnId !== null && !isOutside && <TurnButton turnId={turnId} />}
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
    </span>
  );
}
