import { Download } from "lucide-react";
import type { ReactNode } from "react";
import { download } from "../ui/download.ts";
import { TaskIcon } from "../ui/task-button.tsx";
import { titleOf } from "../wording.ts";
import { useControls, useView } from "./context.ts";

export function ExportButton(): ReactNode {
  const { id, client } = useControls();
  const name = `${titleOf(useView())}.json`;
  return (
    <TaskIcon
      icon={Download}
      label="Export"
      task={async () => download(await client.export(id), name)}
    />
  );
}
