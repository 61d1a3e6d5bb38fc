import { Upload } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import type { Client, Imported } from "stet/client";
import { newId } from "../new-id.ts";
import { navigate, sessionPath } from "../route.ts";
import { Dialog } from "../ui/dialog.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { useTask } from "../ui/use-task.ts";

/** Makes a session of a file. Whatever could not be carried over is listed before it opens. */
export function ImportButton({ client }: { client: Client }): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  const { run, busy } = useTask();
  const [partial, setPartial] = useState<Imported | null>(null);

  function open({ id }: Imported): void {
    setPartial(null);
    navigate(sessionPath(id));
  }

  async function read(file: File): Promise<void> {
    const session = await client.import(newId(), file);
    if (session.imported?.leftOut.length > 0) setPartial(session);
    else open(session);
  }

  return (
    <>
      <IconButton
        icon={Upload}
        label="Import a session"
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
      {partial && (
        <Dialog title="Imported, with some things left out" onClose={() => open(partial)}>
          <p className="muted">
            The file was read as <code>{partial.imported.format}</code>. These had no place in a
            session:
          </p>
          <ul className="rows">
            {partial.imported.leftOut.map((line) => (
              <li key={line} className="row">
                {line}
              </li>
            ))}
          </ul>
          <footer className="choices">
            <button type="button" className="button primary" onClick={() => open(partial)}>
              Open the session
            </button>
          </footer>
        </Dialog>
      )}
    </>
  );
}
