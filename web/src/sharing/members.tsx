import { X } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Form } from "../ui/form.tsx";
import { TaskIcon } from "../ui/task-button.tsx";
import { useTask } from "../ui/use-task.ts";
import { useAccess } from "./use-access.ts";

export function Members(): ReactNode {
  const [list, change] = useAccess("members");
  const { run } = useTask();
  async function setMember(userId: string, role: string): Promise<void> {
    if (userId === "") throw new Error("Type a user’s id first.");
    await change({ type: "set-member", userId, role: role === "writer" ? "writer" : "viewer" });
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
                  task={() => change({ type: "remove-member", userId })}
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
    </section>
  );
}

function RoleSelect(props: ComponentProps<"select">): ReactNode {
  return (
    <select {...props}>
      <option value="writer">Writer</option>
      <option value="viewer">Viewer</option>
    </select>
  );
}
