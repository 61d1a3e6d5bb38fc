import { FileDiff } from "lucide-react";
import { type ReactNode, use } from "react";
import { count } from "../wording.ts";
import { OpenPlaceContext } from "./place.ts";

/** Under a turn's reply. It opens the panel at what the turn changed. */
export function ChangesButton({
  turnId,
  changedFiles,
}: {
  turnId: string;
  changedFiles: number;
}): ReactNode {
  const open = use(OpenPlaceContext);
  return (
    <button type="button" className="file" onClick={() => open({ kind: "turn", turnId })}>
      <FileDiff /> {count(changedFiles, "file")} changed
    </button>
  );
}
