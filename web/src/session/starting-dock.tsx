import type { ReactNode } from "react";
import { Composer } from "../composer/composer.tsx";
import { draftOf } from "../composer/hand-back.ts";
import { useSend } from "../composer/use-send.ts";
import { useControls } from "./context.ts";

/** The composer of a session that is still being created, so that a person can type on. */
export function StartingDock(): ReactNode {
  const { id } = useControls();
  const send = useSend();
  return (
    <div className="dock">
      <Composer draftKey={draftOf(id)} onSend={(parts) => send({ parts })} />
    </div>
  );
}
