import type { ReactNode } from "react";
import { Dialog } from "./dialog.tsx";
import { Form } from "./form.tsx";
import { SaveOrCancel } from "./save-or-cancel.tsx";
import { useCancel } from "./use-cancel.ts";

/** The server's limit on a title. */
export const NAME_CHARS = 200;

interface Props {
  title: string;
  hint?: string;
  name?: string;
  onSave(name: string, options: { signal?: AbortSignal }): Promise<unknown>;
  onClose(): void;
}

export function NameDialog({ title, hint, name, onSave, onClose }: Props): ReactNode {
  const cancel = useCancel();
  async function save(typed: string): Promise<void> {
    if (typed === "") throw new Error("Type a name first.");
    if (typed.length > NAME_CHARS)
      throw new Error(`A name can have up to ${NAME_CHARS} characters.`);
    await onSave(typed, cancel());
    onClose();
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <Form className="stack" task={(field) => save(field("name"))}>
        {hint && <p className="muted">{hint}</p>}
        <label className="field">
          Name
          <input
            name="name"
            defaultValue={name}
            autoComplete="off"
            data-autofocus
            onFocus={({ target }) => target.select()}
          />
        </label>
        <SaveOrCancel onCancel={onClose} />
      </Form>
    </Dialog>
  );
}
