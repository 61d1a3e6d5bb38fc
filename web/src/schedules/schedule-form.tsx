import { type ReactNode, useState } from "react";
import { useControls } from "../session/context.ts";
import { Form } from "../ui/form.tsx";
import { useCancel } from "../ui/use-cancel.ts";
import { DAYS, inAnHour, localZone, REPEATS, type Repeat, timingOf } from "./timing.ts";

/** The server's limit on a schedule's text. */
const TEXT_CHARS = 8_000;

export function ScheduleForm(): ReactNode {
  const { command } = useControls();
  const cancel = useCancel();
  const [repeat, setRepeat] = useState<Repeat>("once");
  const [firstTime] = useState(inAnHour);

  async function add(field: (name: string) => string, form: HTMLFormElement): Promise<void> {
    const text = field("text");
    if (text === "") throw new Error("Type what the agent is to be told.");
    const cancelOnReply = field("cancelOnReply") === "on";
    await command({ type: "schedule", text, cancelOnReply, ...timingOf(repeat, field) }, cancel());
    (form.elements.namedItem("text") as HTMLInputElement).value = "";
  }

  return (
    <Form className="schedule-form stack" task={add}>
      <label className="field">
        Tell the agent
        <input
          name="text"
          placeholder="Ask whether the parcel came"
          maxLength={TEXT_CHARS}
          autoComplete="off"
          data-autofocus
        />
      </label>
      <div className="when">
        <label className="field">
          How often
          <select value={repeat} onChange={({ target }) => setRepeat(target.value as Repeat)}>
            {Object.entries(REPEATS).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </label>
        {repeat === "weekly" && (
          <label className="field">
            Day
            <select name="day" defaultValue="1">
              {DAYS.map((day, number) => (
                <option key={day} value={number}>
                  {day}
                </option>
              ))}
            </select>
          </label>
        )}
        {repeat === "once" && (
          <label className="field wide">
            Date and time
            <input name="at" type="datetime-local" required defaultValue={firstTime} />
          </label>
        )}
        {repeat === "cron" && (
          <label className="field">
            Expression
            <input name="cron" required placeholder="0 9 1 * *" autoComplete="off" />
          </label>
        )}
        {repeat !== "once" && repeat !== "cron" && (
          <label className="field">
            Time
            <input name="time" type="time" required defaultValue="09:00" />
          </label>
        )}
      </div>
      <label className="row">
        <input name="cancelOnReply" type="checkbox" />
        Cancel it if someone writes first
      </label>
      <footer className="choices">
        <p className="grow muted small">Times are in {localZone()}.</p>
        <button type="submit" className="button primary">
          Schedule
        </button>
      </footer>
    </Form>
  );
}
