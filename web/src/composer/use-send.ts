import { useControls } from "../session/context.ts";
import { isUploaded } from "./attachments.ts";
import { addOutgoing, useOutgoing } from "./outgoing.ts";
import { sendParts } from "./send-parts.ts";
import type { UnsentInput } from "./unsent.ts";

/** Sends to the open session, behind any message whose files are still on their way. */
export function useSend(): (input: UnsentInput) => void {
  const { id, send } = useControls();
  const isBehind = useOutgoing(id).some(({ error }) => error === undefined);
  return ({ parts, ...rest }) => {
    if (!isBehind && parts.every(isUploaded)) sendParts(send, { ...rest, parts });
    else addOutgoing(id, { ...rest, parts });
  };
}
