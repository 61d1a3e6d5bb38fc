import type { ReactNode } from "react";
import { shareUrl } from "../route.ts";
import { useControls } from "../session/context.ts";
import { CopyButton } from "../ui/copy-button.tsx";
import { Form } from "../ui/form.tsx";
import { TaskButton } from "../ui/task-button.tsx";
import { count, timeOf } from "../wording.ts";
import { useAccess } from "./use-access.ts";

const DAY_SECONDS = 24 * 3600;
const DAYS = [1, 7, 30];

export function Links(): ReactNode {
  const { id: sessionId } = useControls();
  const [list, change] = useAccess("shares");
  return (
    <section className="stack tight" aria-label="Links">
      <h3>Links</h3>
      <p className="muted">
        Anyone with a link can follow the conversation and open its files. They get no reasoning,
        tool data, state or notes.
      </p>
      <ul className="rows">
        {list?.shares.map(({ id, token, expiresAt }) => (
          <li key={id}>
            <div className="row">
              <input
                className="grow"
                aria-label="Share link"
                readOnly
                value={shareUrl(sessionId, token)}
                onFocus={({ target }) => target.select()}
              />
              <CopyButton label="Copy link" text={shareUrl(sessionId, token)} />
            </div>
            <div className="row">
              <span className="grow muted small">Expires {timeOf(expiresAt)}</span>
              <TaskButton
                className="button quiet"
                task={() => change({ type: "unshare", shareId: id })}
              >
                Revoke
              </TaskButton>
            </div>
          </li>
        ))}
      </ul>
      <Form
        className="row"
        task={(field) => change({ type: "share", ttlSeconds: Number(field("days")) * DAY_SECONDS })}
      >
        <select className="grow" name="days" aria-label="Lifetime" defaultValue={7}>
          {DAYS.map((days) => (
            <option key={days} value={days}>
              Good for {count(days, "day")}
            </option>
          ))}
        </select>
        <button type="submit" className="button primary">
          Create a link
        </button>
      </Form>
    </section>
  );
}
