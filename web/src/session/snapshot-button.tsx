import { Bookmark } from "lucide-react";
import { type ReactNode, useState } from "react";
import { IconButton } from "../ui/icon-button.tsx";
import { NameDialog } from "../ui/name-dialog.tsx";
import { useControls } from "./context.ts";

export function SnapshotButton(): ReactNode {
  const { command, status } = useControls();
  const [isNaming, setNaming] = useState(false);
  return (
    <>
      <IconButton
        icon={Bookmark}
        label="Take a snapshot"
        disabled={status !== "idle"}
        onClick={() => setNaming(true)}
      />
      {isNaming && (
        <NameDialog
          title="Take a snapshot"
          hint="It records what the agent remembers now, so the session can come back to it."
          onSave={(name, options) => command({ type: "snapshot", name }, options)}
          onClose={() => setNaming(false)}
        />
      )}
    </>
  );
}
