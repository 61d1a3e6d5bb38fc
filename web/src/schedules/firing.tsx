import "./schedules.css";
import { AlarmClock } from "lucide-react";
import { memo, type ReactNode } from "react";
import type { Message } from "stet/client";
import { EraseButton } from "../desk/erase-button.tsx";
import { elementIdOf } from "../search/use-jump.ts";
import { useControls } from "../session/context.ts";
import { textOf, timeOf } from "../wording.ts";

/** J2. What a schedule told the agent. Nobody typed it then, so it is drawn as an event. */
export const Firing = memo(function Firing({ message }: { message: Message }): ReactNode {
  const { id, author, parts, createdAt, remembered, erased } = message;
  const { userId } = useControls();
  return (
    <div id={elementIdOf(id)} className="firing" role="note" aria-label="Schedule" tabIndex={-1}>
      <AlarmClock />
      <div className="grow">
        <p>
          <strong>A schedule started this turn</strong> · {timeOf(createdAt)} · Set for{" "}
          {author === userId ? "you" : author}
          {!remembered && " · Not remembered"}
        </p>
        <p className="plain">{erased ? <em>Its text was erased.</em> : textOf(parts)}</p>
      </div>
      <span className="on-hover">{!erased && <EraseButton message={message} />}</span>
    </div>
  );
});
