import "./waits.css";
import { ArrowLeft } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { useSession } from "stet/react";
import { useControls } from "../session/context.ts";
import { SessionProvider } from "../session/session-provider.tsx";
import { Transcript } from "../transcript/transcript.tsx";
import { Form } from "../ui/form.tsx";
import { SidePanel } from "../ui/side-panel.tsx";
import { excerptOf, wordsOf } from "../wording.ts";
import { OpenChildContext } from "./open-child.ts";

/** A child's transcript, live (G6). A child of its own opens in its place. */
export function ChildPanel({
  sessionId,
  onClose,
}: {
  sessionId: string;
  onClose(): void;
}): ReactNode {
  const [descendants, setDescendants] = useState<string[]>([]);
  const id = descendants.at(-1) ?? sessionId;
  const frame = useRef<HTMLDivElement>(null);
  function show(path: string[]): void {
    // The button that was pressed is about to go, and the focus would go with it.
    frame.current?.focus();
    setDescendants(path);
  }
  return (
    <SidePanel title="Sub-agent" size="wide" onClose={onClose}>
      <div ref={frame} className="child" tabIndex={-1}>
        {descendants.length > 0 && (
          <button
            type="button"
            className="button quiet"
            onClick={() => show(descendants.slice(0, -1))}
          >
            <ArrowLeft /> Back to its parent
          </button>
        )}
        <OpenChildContext value={(next) => show([...descendants, next])}>
          <Child key={id} id={id} />
        </OpenChildContext>
      </div>
    </SidePanel>
  );
}

function Child({ id }: { id: string }): ReactNode {
  const { client, userId, canWrite } = useControls();
  const [attempt, setAttempt] = useState(0);
  const session = useSession(client, id, { attempt });
  const { view, error } = session;
  if (error) {
    return (
      <>
        <p className="muted">
          {error.code === "not_found"
            ? "It has no transcript here. It has yet to start, or was deleted, or belongs to the session that this one was copied from."
            : wordsOf(error)}
        </p>
        <button type="button" className="button quiet" onClick={() => setAttempt(attempt + 1)}>
          Look again
        </button>
      </>
    );
  }
  if (!view) return <p className="muted small">Connecting…</p>;

  async function steer(text: string, form: HTMLFormElement): Promise<void> {
    if (text === "") return;
    await client.command(id, { type: "send", text, whenBusy: "steer" });
    form.reset();
  }
  return (
    <SessionProvider id={id} client={client} userId={userId} actions={session} view={view} isChild>
      <Transcript pending={[]} label="Sub-agent’s transcript" />
      {view.queue.map((input) => (
        <p key={input.id} className="clip muted small">
          For its next step: {excerptOf(input.parts)}
        </p>
      ))}
      {canWrite && view.status === "running" && (
        <Form className="row" task={(field, form) => steer(field("text"), form)}>
          <input
            className="grow"
            name="text"
            aria-label="Steer the sub-agent"
            placeholder="Steer the sub-agent"
            autoComplete="off"
          />
          <button type="submit" className="button">
            Send now
          </button>
        </Form>
      )}
    </SessionProvider>
  );
}
