import type { ComponentProps, ReactNode } from "react";
import { useControls } from "../session/context.ts";
import { saveUrl } from "../ui/download.ts";
import { TaskButton } from "../ui/task-button.tsx";

type Props = ComponentProps<"button"> & { url: string; name: string };

/** Saves a file that the session holds. Nothing is fetched until it is asked for. */
export function DownloadButton({ url, name, ...button }: Props): ReactNode {
  const { client, id } = useControls();
  async function save(): Promise<void> {
    const kept = new AbortController();
    saveUrl(await client.fileUrl(id, url, kept.signal), name, () => kept.abort());
  }
  return <TaskButton task={save} {...button} />;
}
