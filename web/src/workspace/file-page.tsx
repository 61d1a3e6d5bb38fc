import { Download, Pencil, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useDraft } from "../composer/drafts.ts";
import { useControls } from "../session/context.ts";
import { Confirm } from "../ui/confirm.tsx";
import { download } from "../ui/download.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { Segments } from "../ui/segments.tsx";
import { TaskIcon } from "../ui/task-button.tsx";
import { Editor, fileDraftOf, startEdit } from "./editor.tsx";
import { FileContent } from "./file-content.tsx";
import { History } from "./history.tsx";
import { useContent } from "./use-content.ts";
import { useFiles } from "./use-files.ts";

const TABS = { content: "Content", history: "Versions" };

/** A larger file is not fetched until someone downloads it. */
const SHOWN_BYTES = 10 * 2 ** 20;

export function FilePage({ path }: { path: string }): ReactNode {
  const { files, read } = useFiles();
  const { id, canWrite, isOutside } = useControls();
  const [tab, setTab] = useState<keyof typeof TABS>("content");
  const file = files?.find((one) => one.path === path);
  const version = file?.version ?? null;
  const isShown = file !== undefined && file.bytes <= SHOWN_BYTES;
  const content = useContent(path, isShown ? version : null);
  const draft = fileDraftOf(id, path);
  const isEditing = useDraft(draft, "text") !== undefined;
  const mayChange = canWrite && !isOutside;
  if (!files) return <p className="muted small">Reading…</p>;
  if (isEditing && mayChange) return <Editor path={path} version={version} />;

  const text = isShown && content?.kind === "text" ? content.text : null;
  return (
    <>
      <div className="toolbar">
        {!isOutside && (
          <Segments label="Show" options={TABS} value={tab} onChange={(chosen) => setTab(chosen)} />
        )}
        <span className="grow" />
        {file && mayChange && (
          <IconButton
            icon={Pencil}
            label="Edit the file"
            disabled={text === null}
            onClick={() => text !== null && startEdit(draft, text, file.version)}
          />
        )}
        {file && (
          <TaskIcon
            icon={Download}
            label="Download the file"
            task={async () => download(await read(path), path.replace(/.*\//, ""))}
          />
        )}
        {file && mayChange && <DeleteButton path={path} version={file.version} />}
      </div>
      {tab === "history" && <History path={path} version={version} />}
      {tab === "content" && isShown && <FileContent path={path} content={content} />}
      {tab === "content" && !isShown && (
        <p className="no-files muted small">
          {file ? "It is too large to show. Download it to open it." : "There is no such file now."}
        </p>
      )}
    </>
  );
}

function DeleteButton({ path, version }: { path: string; version: string }): ReactNode {
  const { remove } = useFiles();
  const { isOwner } = useControls();
  const [isAsking, setAsking] = useState(false);
  const [erase, setErase] = useState(false);
  function ask(): void {
    setErase(false);
    setAsking(true);
  }
  return (
    <>
      <IconButton icon={Trash2} label="Delete the file" onClick={ask} />
      {isAsking && (
        <Confirm
          title="Delete this file?"
          verb={erase ? "Erase" : "Delete"}
          task={() => remove(path, erase ? { erase } : { ifVersion: version })}
          onClose={() => setAsking(false)}
        >
          <p>
            <code>{path}</code>{" "}
            {erase
              ? "goes from every snapshot and branch. This cannot be undone."
              : "can be restored from its versions."}
          </p>
          {isOwner && (
            <label className="row">
              <input
                type="checkbox"
                checked={erase}
                onChange={({ target }) => setErase(target.checked)}
              />
              Erase its earlier versions too
            </label>
          )}
        </Confirm>
      )}
    </>
  );
}
