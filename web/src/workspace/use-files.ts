import { useWorkspace } from "stet/react";
import { useControls } from "../session/context.ts";

/** The open session's workspace. */
export function useFiles(): ReturnType<typeof useWorkspace> {
  const { client, id } = useControls();
  return useWorkspace(client, id);
}
