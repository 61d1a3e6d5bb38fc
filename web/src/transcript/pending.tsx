import { type ReactNode, use } from "react";
import type { PendingSend } from "stet/client";
import { isUploaded, type UnsentPart } from "../composer/attachments.ts";
import { handBack, handBackToStart } from "../composer/hand-back.ts";
import { removeOutgoing, saveOutgoing, useOutgoing } from "../composer/outgoing.ts";
import { Preview } from "../composer/previews.tsx";
import { useProgress } from "../composer/senders.tsx";
import type { Outgoing } from "../composer/unsent.ts";
import { Parts } from "../content/parts.tsx";
import { Address } from "../desk/address.tsx";
import { HOME, navigate } from "../route.ts";
import { useControls, ViewContext } from "../session/context.ts";
import { wordsOf } from "../wording.ts";

/** The messages that the server has not taken yet, or has refused. */
export function Unsent({ pending }: { pending: PendingSend[] }): ReactNode {
  const { id: sessionId, retry, dismiss } = useControls();
  const outgoing = useOutgoing(sessionId).filter(({ id }) => !pending.some((one) => one.id === id));
  return (
    <>
      {pending.map(({ id, parts, to, error }) => (
        <UnsentItem
          key={id}
          parts={parts}
          to={to}
          refusal={error ? wordsOf(error) : undefined}
          onRetry={() => retry(id)}
          onDiscard={() => dismiss(id)}
        />
      ))}
      {outgoing.map((one) => (
        <OutgoingItem key={one.id} outgoing={one} />
      ))}
    </>
  );
}

function OutgoingItem({ outgoing }: { outgoing: Outgoing }): ReactNode {
  const { input, sessionId, error } = outgoing;
  const sent = useProgress(outgoing);
  const exists = use(ViewContext) !== null;
  const next = useOutgoing(sessionId).find(({ id }) => id !== outgoing.id);
  function cancel(): void {
    removeOutgoing(outgoing);
    if (outgoing.create && next) saveOutgoing({ ...next, create: true });
    if (!outgoing.create || exists || next) handBack(sessionId, input.parts, input.to);
    else {
      handBackToStart(sessionId, input.parts);
      navigate(HOME);
    }
  }
  return (
    <UnsentItem
      parts={input.parts}
      to={input.to}
      refusal={error}
      onRetry={() => saveOutgoing({ ...outgoing, error: undefined })}
      onDiscard={() => removeOutgoing(outgoing)}
    >
      {!input.parts.every(isUploaded) && <progress aria-label="Upload" value={sent ?? 0} />}
      {sent !== undefined && <span>{Math.floor(sent * 100)}%</span>}
      <button type="button" className="button quiet" onClick={cancel}>
        Cancel
      </button>
    </UnsentItem>
  );
}

interface Props {
  parts: UnsentPart[];
  to: PendingSend["to"];
  refusal?: string;
  onRetry(): void;
  onDiscard(): void;
  /** Shown below it, unless it was refused. */
  children?: ReactNode;
}

function UnsentItem({ parts, to, refusal, onRetry, onDiscard, children }: Props): ReactNode {
  const { id: sessionId, canWrite } = useControls();
  function edit(): void {
    handBack(sessionId, parts, to);
    onDiscard();
  }
  return (
    <article
      className="message"
      data-role="user"
      data-own
      data-to={to}
      data-status="pending"
      aria-label="You"
    >
      <header>
        <strong>You</strong>
        <Address to={to} />
        <span>{refusal ? "Not sent" : "Sending…"}</span>
      </header>
      <div className="body">
        {parts.map(
          // biome-ignore lint/suspicious/noArrayIndexKey: The parts of an unsent message never change.
          (part, index) => part instanceof File && <Preview key={index} file={part} />,
        )}
        <Parts parts={parts.filter(isUploaded)} />
      </div>
      {refusal ? (
        <footer>
          <span className="refusal" role="alert">
            {refusal}
          </span>
          <button type="button" className="button quiet" onClick={onRetry}>
            Retry
          </button>
          {canWrite && (
            <button type="button" className="button quiet" onClick={edit}>
              Edit
            </button>
          )}
          <button type="button" className="button quiet" onClick={onDiscard}>
            Discard
          </button>
        </footer>
      ) : (
        <footer>{children}</footer>
      )}
    </article>
  );
}
