import "./model-input.css";
import { Gauge } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Context } from "stet/client";
import { useControls, useView } from "../session/context.ts";
import { Dialog } from "../ui/dialog.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { useNotice } from "../ui/notices.tsx";
import { TaskButton } from "../ui/task-button.tsx";
import { useRead } from "../ui/use-read.ts";
import { count } from "../wording.ts";
import { Fullness } from "./fullness.tsx";
import { Prompt } from "./prompt.tsx";
import { RestoreButton } from "./restore-button.tsx";

const TITLE = "What the model gets";

export function ContextButton(): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <IconButton icon={Gauge} label={TITLE} onClick={() => setOpen(true)} />
      {isOpen && (
        <Dialog title={TITLE} size="wide" onClose={() => setOpen(false)}>
          <PresentContext />
        </Dialog>
      )}
    </>
  );
}

function PresentContext(): ReactNode {
  const { query, command, canWrite } = useControls();
  const { status, seq, turns } = useView();
  const notify = useNotice();
  // Streaming text is not in the prompt yet, so it is no reason to read again.
  const detail = useRead(() => query({ type: "context" }), status === "running" ? status : seq);
  if (!detail) return <p className="muted">Reading…</p>;

  async function summarize(): Promise<void> {
    await command({ type: "summarize" });
    notify({ tone: "info", text: "All but the newest turn will be summarised in a moment." });
  }
  return (
    <>
      <Fullness {...detail} />
      <p className="muted">{sentencesOf(detail)}</p>
      <Prompt prompt={detail.prompt} />
      {canWrite && (
        <footer className="choices">
          {isRestorable(detail) && <RestoreButton isRestored={(after) => !isRestorable(after)} />}
          <TaskButton disabled={turns.length < 2} task={summarize}>
            Summarise now
          </TaskButton>
        </footer>
      )}
    </>
  );
}

function isRestorable({ firstMessageId, summary, leftOut }: Context): boolean {
  const isCut = firstMessageId !== null && summary === null;
  return isCut || leftOut.some(({ reason }) => reason !== "unsupported");
}

function sentencesOf({ firstMessageId, summary, leftOut }: Context): string {
  const lacks = `It does not get all of ${count(leftOut.length, "message")}, marked in the transcript.`;
  return (
    [
      summary !== null && "It gets a summary of older messages, and the newer ones word for word.",
      summary === null && firstMessageId !== null && "It no longer gets the oldest messages.",
      leftOut.length > 0 && lacks,
    ]
      .filter(Boolean)
      .join(" ") || "It gets all that the agent remembers, word for word."
  );
}
