import { Download, FilePlus, Upload } from "lucide-react";
import { type ReactNode, use, useRef, useState } from "react";
import type { StetError } from "stet/client";
import { SearchBox } from "../search/search-box.tsx";
import { useControls, useView } from "../session/context.ts";
import { download } from "../ui/download.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { NameDialog } from "../ui/name-dialog.tsx";
import { TaskIcon } from "../ui/task-button.tsx";
import { useTask } from "../ui/use-task.ts";
import { titleOf, wordsOf } from "../wording.ts";
import { OpenPlaceContext } from "./place.ts";
import { Tree } from "./tree.tsx";
import { useFiles } from "./use-files.ts";

/** All the files, and the ways to add one. */
export function Overview(): ReactNode {
  const { files, error, zip } = useFiles();
  const { canWrite, isOutside } = useControls();
  const title = titleOf(useView());
  const [q, setQ] = useState("");
  if (error) return <p className="muted">{wordsOf(error)}</p>;
  if (!files) return <p className="muted small">Reading…</p>;
  const found = files.filter(({ path }) => path.toLowerCase().includes(q.toLowerCase()));
  return (
    <>
      <div className="toolbar">
        <SearchBox label="Find a file" initial="" onSearch={setQ} />
        {canWrite && !isOutside && <AddButtons />}
        <TaskIcon
          icon={Download}
          label="Download all as a ZIP"
          disabled={files.length === 0}
          task={async () => download(await zip(), `${title}.zip`)}
        />
      </div>
      {found.length > 0 ? (
        <Tree key={q} files={found} />
      ) : (
        <p className="no-files muted small">
          {q
            ? "No path holds that."
            : "There are no files yet. They go back with every revert, as the agent’s memory does."}
        </p>
      )}
    </>
  );
}

function AddButtons(): ReactNode {
  const { write } = useFiles();
  const open = use(OpenPlaceContext);
  const { run, busy } = useTask();
  const picker = useRef<HTMLInputElement>(null);
  const [isNaming, setNaming] = useState(false);

  async function add(path: string, content: Blob | string): Promise<void> {
    await write(path, content, { ifVersion: null }).catch((error: StetError) => {
      throw error.code === "conflict" ? new Error(`There is a file at ${path} already.`) : error;
    });
  }

  /** A file that is refused does not keep the others out. */
  async function upload(chosen: File[]): Promise<void> {
    const refusals: string[] = [];
    for (const file of chosen)
      await add(file.name, file).catch((error) => refusals.push(wordsOf(error)));
    if (refusals.length > 0) throw new Error([...new Set(refusals)].join(" "));
  }

  async function create(typed: string): Promise<void> {
    const path = typed.replace(/^(\.?\/)+/, "");
    await add(path, "");
    open({ kind: "file", path });
  }

  return (
    <>
      <IconButton icon={FilePlus} label="New file" onClick={() => setNaming(true)} />
      <IconButton
        icon={Upload}
        label="Upload files"
        aria-disabled={busy}
        onClick={() => picker.current?.click()}
      />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          const chosen = Array.from(target.files ?? []);
          run(() => upload(chosen));
          target.value = "";
        }}
      />
      {isNaming && (
        <NameDialog
          title="New file"
          hint="Slashes make folders, as in notes/plan.md."
          onSave={create}
          onClose={() => setNaming(false)}
        />
      )}
    </>
  );
}
