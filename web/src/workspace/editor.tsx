import type { ReactNode } from "react";
import type { StetError } from "stet/client";
import { useDraft, writeDraft } from "../composer/drafts.ts";
import { useControls } from "../session/context.ts";
import { Disclosure } from "../ui/disclosure.tsx";
import { Form } from "../ui/form.tsx";
import { FileDiff } from "./diff.tsx";
import { withLineEnds } from "./line-ends.ts";
import { useContent } from "./use-content.ts";
import { useFiles } from "./use-files.ts";

/** A file is being edited for as long as this draft exists. */
export function fileDraftOf(sessionId: string, path: string): string {
  return `file ${sessionId} ${path}`;
}

export function startEdit(name: string, text: string, version: string): void {
  writeDraft(name, "version", version);
  writeDraft(name, "text", text.replace(/\r\n?/g, "\n"));
}

/** `version` is the file's present one, or null if it has been removed. */
export function Editor({ path, version }: { path: string; version: string | null }): ReactNode {
  const { write } = useFiles();
  const name = fileDraftOf(useControls().id, path);
  const text = useDraft(name, "text") ?? "";
  const startVersion = useDraft(name, "version") ?? null;
  const original = useContent(path, startVersion);
  const isStale = version !== startVersion;

  function close(): void {
    writeDraft(name, "text");
    writeDraft(name, "version");
  }

  async function save(): Promise<void> {
    const content = original?.kind === "text" ? withLineEnds(text, original.text) : text;
    await write(path, content, { ifVersion: version }).catch((error: StetError) => {
      throw error.code === "conflict"
        ? new Error("The file has just changed, so nothing was saved.")
        : error;
    });
    close();
  }

  return (
    <Form className="editor" task={save}>
      {isStale && (
        <div className="stale" role="status">
          <p>
            This file was {version === null ? "removed" : "changed"} after you began. Saving
            replaces that change.
          </p>
          <Disclosure summary="What changed">
            <FileDiff path={path} from={startVersion} to={version} />
          </Disclosure>
        </div>
      )}
      <textarea
        // biome-ignore lint/a11y/noAutofocus: It takes the place of the button that opened it.
        autoFocus
        aria-label="Content"
        dir="auto"
        spellCheck={false}
        value={text}
        onChange={({ target }) => writeDraft(name, "text", target.value)}
      />
      <footer className="choices">
        <p className="grow muted small">The agent is told that you changed it.</p>
        <button type="button" className="button" onClick={close}>
          Cancel
        </button>
        <button type="submit" className="button primary" disabled={!original}>
          {isStale ? "Save anyway" : "Save"}
        </button>
      </footer>
    </Form>
  );
}
