import type { ReactNode } from "react";
import type { Message, Part } from "stet/client";
import { useDraft, writeDraft } from "../composer/drafts.ts";
import { inputParts } from "../composer/send-parts.ts";
import { TextBox } from "../composer/text-box.tsx";
import { useControls } from "../session/context.ts";
import { Form } from "../ui/form.tsx";

/** The edits that await an answer, by draft. One outlives its form when the person leaves the session. */
const saving = new Map<string, AbortController>();

/** An edit is open for as long as this draft exists. */
export function editDraftOf(sessionId: string, messageId: string): string {
  return `edit ${sessionId} ${messageId}`;
}

function focusEnd(box: HTMLTextAreaElement | null): void {
  box?.focus();
  box?.setSelectionRange(box.value.length, box.value.length);
}

/** Replaces an input's text. Its attachments are kept. */
export function EditForm({ message }: { message: Message }): ReactNode {
  const { id, command } = useControls();
  const name = editDraftOf(id, message.id);
  const typed = useDraft(name, "text") ?? "";

  function close(): void {
    saving.get(name)?.abort();
    writeDraft(name, "text");
  }

  async function save(text: string): Promise<void> {
    if (saving.has(name)) return;
    const parts: Part[] = message.parts.filter(({ type }) => type !== "text");
    if (text) parts.push({ type: "text", text });
    const cancel = new AbortController();
    saving.set(name, cancel);
    const edit = { type: "edit", messageId: message.id, parts: inputParts(parts) } as const;
    await command(edit, cancel).finally(() => saving.delete(name));
    close();
  }

  return (
    <Form className="edit-form" task={(field) => save(field("text"))}>
      <TextBox
        ref={focusEnd}
        name="text"
        aria-label="Edited message"
        value={typed}
        onChange={({ target }) => saving.has(name) || writeDraft(name, "text", target.value)}
        onKeyDown={({ key }) => key === "Escape" && close()}
      />
      <footer className="choices">
        <p className="grow muted small">The agent forgets this message and all after it.</p>
        <button type="button" className="button" onClick={close}>
          Cancel
        </button>
        <button type="submit" className="button primary">
          Save and send
        </button>
      </footer>
    </Form>
  );
}
