import {
  ActionBarPrimitive as Actions,
  AttachmentPrimitive,
  AuiIf,
  BranchPickerPrimitive as Branches,
  ComposerPrimitive as Composer,
  ErrorPrimitive,
  MessagePrimitive,
  type ToolCallMessagePartProps,
  useAuiState,
} from "@assistant-ui/react";
import { MarkdownTextPrimitive } from "@assistant-ui/react-markdown";
import remarkGfm from "remark-gfm";
import { SettleEffect } from "stet/assistant-ui";

const REPLY_PARTS = { Text: Markdown, tools: { Fallback: ToolCall } };

export function Message() {
  const role = useAuiState(({ message }) => message.role);
  const isEditing = useAuiState(({ message }) => message.composer.isEditing);
  if (isEditing) return <EditBox />;
  return (
    <MessagePrimitive.Root className="message" data-role={role}>
      <MessagePrimitive.Attachments>{() => <Attachment />}</MessagePrimitive.Attachments>
      <div className="content">
        <MessagePrimitive.Parts components={role === "assistant" ? REPLY_PARTS : undefined} />
      </div>
      <MessagePrimitive.Error>
        <ErrorPrimitive.Root className="card warning">
          <ErrorPrimitive.Message />
        </ErrorPrimitive.Root>
      </MessagePrimitive.Error>
      <Actions.Root className="actions">
        <Branches.Root hideWhenSingleBranch>
          <Branches.Previous aria-label="Previous version">‹</Branches.Previous>
          <Branches.Number /> / <Branches.Count />
          <Branches.Next aria-label="Next version">›</Branches.Next>
        </Branches.Root>
        {role === "user" && <Actions.Edit>Edit</Actions.Edit>}
        <AuiIf
          condition={({ message }) => role === "assistant" && message.status?.type !== "running"}
        >
          <Actions.Copy>Copy</Actions.Copy>
          <Actions.Reload>Regenerate</Actions.Reload>
          <Actions.FeedbackPositive>Good</Actions.FeedbackPositive>
          <Actions.FeedbackNegative>Bad</Actions.FeedbackNegative>
        </AuiIf>
      </Actions.Root>
    </MessagePrimitive.Root>
  );
}

/** A picture in a reply is not loaded, because its address could carry the chat to another site. */
function Markdown() {
  return (
    <MarkdownTextPrimitive
      remarkPlugins={[[remarkGfm, { singleTilde: false }]]}
      components={{ img: ({ alt }) => alt }}
    />
  );
}

function ToolCall(call: ToolCallMessagePartProps) {
  const { toolName, toolCallId, args, result, status, approval, respondToApproval } = call;
  return (
    <section className="card" aria-label={toolName}>
      <strong>{toolName}</strong>
      <pre>{JSON.stringify(args, null, 2)}</pre>
      {result !== undefined && (
        <pre>{typeof result === "string" ? result : JSON.stringify(result, null, 2)}</pre>
      )}
      {approval && approval.approved === undefined && status.type === "requires-action" && (
        <footer>
          <p>{approval.prompt ?? "This needs your approval."}</p>
          <button type="button" onClick={() => respondToApproval({ approved: false })}>
            Deny
          </button>
          <button
            type="button"
            className="primary"
            onClick={() => respondToApproval({ approved: true })}
          >
            Approve
          </button>
        </footer>
      )}
      <SettleEffect toolCallId={toolCallId} />
    </section>
  );
}

function EditBox() {
  return (
    <Composer.Root className="composer">
      <Composer.Input aria-label="Edit your message" autoFocus />
      <footer>
        <Composer.Cancel>Cancel</Composer.Cancel>
        <Composer.Send className="primary">Save</Composer.Send>
      </footer>
    </Composer.Root>
  );
}

export function Attachment({ removable = false }) {
  const part = useAuiState(({ attachment }) => attachment.content?.[0]);
  if (part?.type === "image") return <img src={part.image} alt={part.filename ?? "Attachment"} />;
  return (
    <AttachmentPrimitive.Root className="attachment">
      <AttachmentPrimitive.Name />
      {removable && (
        <AttachmentPrimitive.Remove aria-label="Remove file">×</AttachmentPrimitive.Remove>
      )}
    </AttachmentPrimitive.Root>
  );
}
