import { Upload } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import type { Client } from "stet/client";
import type { ImportProgress, ImportResult } from "stet/import";
import { navigate, sessionPath } from "../route.ts";
import { Dialog } from "../ui/dialog.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { SCROLLS } from "../ui/scrolls.ts";
import { useTask } from "../ui/use-task.ts";
import { count, durationOf, titleOf, wordsOf } from "../wording.ts";

/** An import under way, or how it ended. `problem` says why it ended early. */
type Import = ImportProgress & { isOver?: true; problem?: string };

/** Makes a session of each conversation in a file. Whatever could not be carried over is listed before one opens. */
export function ImportButton({ client }: { client: Client }): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  const stopper = useRef<AbortController>(null);
  const { run, busy } = useTask();
  const [shown, show] = useState<Import | null>(null);

  function finish({ imported }: ImportResult): void {
    show(null);
    if (imported[0]) navigate(sessionPath(imported[0].sessionId));
  }

  async function read(file: File): Promise<void> {
    stopper.current = new AbortController();
    const { signal } = stopper.current;
    let last: Import = { done: 0, imported: [], failed: [] };
    function onProgress(progress: ImportProgress): void {
      last = progress;
      show(progress);
    }
    onProgress(last);
    try {
      // It carries a ZIP reader, so it is fetched only now.
      const { importConversations } = await import("stet/import");
      const result = await importConversations(client, file, { signal, onProgress });
      const [only] = result.imported;
      if (result.imported.length === 0 && result.failed.length === 1) throw result.failed[0]?.error;
      const isPlain =
        result.imported.length + result.failed.length === 1 && only?.leftOut.length === 0;
      if (isPlain) finish(result);
      else show({ ...result, done: 1, isOver: true });
    } catch (error) {
      const problem = signal.aborted ? "You stopped it." : wordsOf(error);
      show(last.imported.length > 0 ? { ...last, isOver: true, problem } : null);
      if (last.imported.length === 0) throw error;
    }
  }

  const stop = (): void => stopper.current?.abort();
  return (
    <>
      <IconButton
        icon={Upload}
        label="Import a session"
        title="Import an export from Stet, ChatGPT, Claude or Open WebUI"
        aria-disabled={busy}
        onClick={() => busy || picker.current?.click()}
      />
      <input
        ref={picker}
        type="file"
        hidden
        onChange={({ target }) => {
          const file = target.files?.[0];
          if (file) run(() => read(file));
          target.value = "";
        }}
      />
      {shown?.isOver && <Outcome outcome={shown} onClose={() => finish(shown)} />}
      {shown && !shown.isOver && <Progress progress={shown} onStop={stop} />}
    </>
  );
}

function Progress({ progress, onStop }: { progress: ImportProgress; onStop(): void }): ReactNode {
  const { done, imported, waitMs } = progress;
  return (
    <Dialog title="Importing…" onClose={onStop}>
      <div className="fullness">
        <p role="status">
          {count(imported.length, "session")} so far.
          {waitMs !== undefined && ` The server has asked for a pause of ${durationOf(waitMs)}.`}
        </p>
        <progress aria-label="Import" value={done} />
      </div>
      <footer className="choices">
        <button type="button" className="button" onClick={onStop}>
          Stop
        </button>
      </footer>
    </Dialog>
  );
}

function Outcome({ outcome, onClose }: { outcome: Import; onClose(): void }): ReactNode {
  const { imported, failed, problem } = outcome;
  const leftOut = [...new Set(imported.flatMap(({ leftOut }) => leftOut))];
  const lines = failed.map((one) => `${one.index + 1}. ${titleOf(one)}: ${wordsOf(one.error)}`);
  return (
    <Dialog title={`Imported ${count(imported.length, "session")}`} onClose={onClose}>
      {imported[0] && (
        <p className="muted">
          The file was read as <code>{imported[0].format}</code>.
        </p>
      )}
      {problem && <p>{problem} Import the same file again to make only the missing sessions.</p>}
      <Lines heading="These could not be imported" lines={lines} />
      <Lines heading="These had no place in a session" lines={leftOut} />
      <footer className="choices">
        <button type="button" className="button primary" data-autofocus onClick={onClose}>
          {imported.length === 0 ? "Done" : `Open the ${imported.length > 1 ? "first" : "session"}`}
        </button>
      </footer>
    </Dialog>
  );
}

function Lines({ heading, lines }: { heading: string; lines: string[] }): ReactNode {
  if (lines.length === 0) return null;
  return (
    <section className="stack tight">
      <h3>{heading}</h3>
      <ul className="rows import-lines" {...SCROLLS}>
        {lines.map((line) => (
          <li key={line} className="row">
            {line}
          </li>
        ))}
      </ul>
    </section>
  );
}
