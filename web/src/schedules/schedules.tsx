import "./schedules.css";
import { CalendarClock } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Schedule } from "stet/client";
import { useControls, useNameOf, useView } from "../session/context.ts";
import { Dialog } from "../ui/dialog.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { TaskButton } from "../ui/task-button.tsx";
import { timeOf } from "../wording.ts";
import { ScheduleForm } from "./schedule-form.tsx";
import { repeatOf } from "./timing.ts";

export function SchedulesButton(): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <IconButton icon={CalendarClock} label="Schedules" onClick={() => setOpen(true)} />
      {isOpen && <SchedulesDialog onClose={() => setOpen(false)} />}
    </>
  );
}

/** J2. The turn that will start next by itself. */
export function NextSchedule(): ReactNode {
  const [next, ...later] = useView().schedules;
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      {next && (
        <button type="button" className="next-schedule" onClick={() => setOpen(true)}>
          <CalendarClock />
          <span>Next, {timeOf(next.nextAt)}:</span> <span className="clip">{next.text}</span>
          {later.length > 0 && <span className="badge">{later.length} more</span>}
        </button>
      )}
      {isOpen && <SchedulesDialog onClose={() => setOpen(false)} />}
    </>
  );
}

function SchedulesDialog({ onClose }: { onClose(): void }): ReactNode {
  const { schedules } = useView();
  const { canWrite, isOutside } = useControls();
  return (
    <Dialog title="Schedules" onClose={onClose}>
      <p className="muted">
        Each starts a turn by itself, even if no page is open. One that is due waits until the agent
        is free.
      </p>
      <div aria-live="polite">
        {schedules.length === 0 && <p className="no-schedules muted">Nothing is scheduled.</p>}
        <ul className="rows" aria-label="Schedules">
          {schedules.map((schedule) => (
            <ScheduleRow key={schedule.id} schedule={schedule} />
          ))}
        </ul>
      </div>
      {canWrite && !isOutside && <ScheduleForm />}
    </Dialog>
  );
}

function ScheduleRow({ schedule }: { schedule: Schedule }): ReactNode {
  const { id: scheduleId, text, author, nextAt } = schedule;
  const { command, isOwner, isOutside, userId } = useControls();
  const nameOf = useNameOf();
  return (
    <li className="schedule row">
      <div className="grow">
        <p className="plain">{text}</p>
        <p className="muted small">
          {repeatOf(schedule)} · Next: {timeOf(nextAt)} · {nameOf(author)}
        </p>
      </div>
      {(isOwner || (author === userId && !isOutside)) && (
        <TaskButton
          className="button quiet"
          task={() => command({ type: "unschedule", scheduleId })}
        >
          Cancel
        </TaskButton>
      )}
    </li>
  );
}
