import { X } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";
import type { Command, View } from "stet/client";
import { useView } from "../session/context.ts";
import { Confirm } from "../ui/confirm.tsx";
import { Form } from "../ui/form.tsx";
import { TaskIcon } from "../ui/task-button.tsx";
import { useTask } from "../ui/use-task.ts";
import { count } from "../wording.ts";
import { useAccess } from "./use-access.ts";

type Change = Command<"set-member"> | Command<"remove-member">;

export function Members(): ReactNode {
  const [list, change] = useAccess("members");
  const { run } = useTask();
  const view = useView();
  const [asking, setAsking] = useState<Change | null>(null);

  /** Someone who can no longer write loses all that would run in their name, so that is said first. */
  async function changeOrAsk(command: Change): Promise<void> {
    const keepsWriting = command.type === "set-member" && command.role === "writer";
    if (!keepsWriting && lossesOf(view, command.userId).length > 0) setAsking(command);
    else await change(command);
  }

  async function setMember(userId: string, role: string): Promise<void> {
    if (userId === "") throw new Error("Type a user’s id first.");
    await changeOrAsk({
      type: "set-member",
      userId,
      role: role === "writer" ? "writer" : "viewer",
    });
  }
  return (
    <section className="stack tight" aria-label="Members">
      <h3>Members</h3>
      <p className="muted">Writers send, approve and recover. Viewers only read.</p>
      <ul className="rows">
        {list?.members.map(({ userId, role }) => (
          <li key={userId} className="row">
            <span className="clip grow">{userId}</span>
            {role === "owner" || role === "customer" ? (
              <span className="muted">{role === "owner" ? "Owner" : "Customer"}</span>
            ) : (
              <>
                <RoleSelect
                  aria-label={`Role of ${userId}`}
                  value={role}
                  onChange={({ target: { value } }) => run(() => setMember(userId, value))}
                />
                <TaskIcon
                  icon={X}
                  label={`Remove ${userId}`}
                  task={() => changeOrAsk({ type: "remove-member", userId })}
                />
              </>
            )}
          </li>
        ))}
      </ul>
      <Form
        className="row"
        task={(field, form) => setMember(field("user"), field("role")).then(() => form.reset())}
      >
        <input
          className="grow"
          name="user"
          aria-label="User id"
          placeholder="User id"
          maxLength={256}
          autoComplete="off"
          data-autofocus
        />
        <RoleSelect name="role" aria-label="Role" />
        <button type="submit" className="button">
          Add
        </button>
      </Form>
      {asking && (
        <Confirm
          title={
            asking.type === "set-member"
              ? `Make ${asking.userId} a viewer?`
              : `Remove ${asking.userId}?`
          }
          verb={asking.type === "set-member" ? "Make a viewer" : "Remove"}
          task={() => change(asking)}
          onClose={() => setAsking(null)}
        >
          <p>What would run in their name is deleted, and does not come back with their role:</p>
          <ul className="rows">
            {lossesOf(view, asking.userId).map(({ key, text }) => (
              <li key={key} className="row">
                {text}
              </li>
            ))}
          </ul>
        </Confirm>
      )}
    </section>
  );
}

function lossesOf({ schedules, queue, approvals }: View, userId: string) {
  const queued = queue.filter(({ author }) => author === userId).length;
  const asked = approvals.filter(({ parked }) => parked?.askedBy === userId).length;
  return [
    ...schedules
      .filter(({ author }) => author === userId)
      .map(({ id, text }) => ({ key: id, text: `The schedule “${text}”` })),
    ...(queued > 0 ? [{ key: "queue", text: count(queued, "queued message") }] : []),
    ...(asked > 0 ? [{ key: "approvals", text: count(asked, "open approval") }] : []),
  ];
}

function RoleSelect(props: ComponentProps<"select">): ReactNode {
  return (
    <select {...props}>
      <option value="writer">Writer</option>
      <option value="viewer">Viewer</option>
    </select>
  );
}
