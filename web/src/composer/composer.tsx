import "./composer.css";
import { ArrowUp, Paperclip, Square } from "lucide-react";
import { type ReactNode, type SyntheticEvent, useRef } from "react";
import { IconButton } from "../ui/icon-button.tsx";
import { useTask } from "../ui/use-task.ts";
import { sizeOf } from "../wording.ts";
import { type Attachment, FILE_BYTES, readAttachment, type UnsentPart } from "./attachments.ts";
import { readDraft, useDraft, writeDraft } from "./drafts.ts";
import { Oversize } from "./oversize.tsx";
import { Previews } from "./previews.tsx";
import { TextBox } from "./text-box.tsx";
import { useDrop } from "./use-drop.ts";
import { useFocus } from "./use-focus.ts";

interface Props {
  draftKey: string;
  placeholder?: string;
  disabled?: boolean;
  onSend(parts: UnsentPart[]): void;
  /** Given while there is a turn to stop. */
  onStop?(): void;
}

const SHOWN_REFUSALS = 3;

export function Composer({ draftKey, placeholder, disabled, onSend, onStop }: Props): ReactNode {
  const text = useDraft(draftKey, "text") ?? "";
  const attachments = useDraft(draftKey, "attachments") ?? [];
  const setText = (next: string): void => writeDraft(draftKey, "text", next || undefined);
  const setAttachments = (next: Attachment[]): void =>
    writeDraft(draftKey, "attachments", next.length > 0 ? next : undefined);
  const reading = useTask();
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const canSend = !disabled && !reading.busy && (text.trim() !== "" || attachments.length > 0);
  const isDropping = useDrop(attach);

  useFocus(box, disabled);

  function submit(event: SyntheticEvent): void {
    event.preventDefault();
    if (!canSend) return;
    const parts: UnsentPart[] = attachments.map(({ file }) => file);
    if (text.trim()) parts.push({ type: "text", text: text.trim() });
    setText("");
    setAttachments([]);
    box.current?.focus();
    onSend(parts);
  }

  /** A file that is refused does not keep the others out. */
  function attach(files: File[]): void {
    const attached = (): Attachment[] => readDraft(draftKey, "attachments") ?? [];
    reading.run(async () => {
      const refusals: string[] = [];
      for (const file of files) {
        await readAttachment(file, attached().length).then(
          (added) => setAttachments([...attached(), added]),
          ({ message }: Error) => refusals.push(message),
        );
      }
      const more = refusals.length - SHOWN_REFUSALS;
      if (more > 0) refusals.splice(SHOWN_REFUSALS, more, `${more} more could not be attached.`);
      if (refusals.length > 0) throw new Error(refusals.join(" "));
    });
  }

  return (
    <form className="composer" data-dropping={isDropping} onSubmit={submit}>
      <Previews
        attachments={attachments}
        onRemove={(removed) => {
          setAttachments(attachments.filter((other) => other !== removed));
          box.current?.focus();
        }}
      />
      <Oversize attachments={attachments} />
      <fieldset disabled={disabled}>
        <IconButton
          icon={Paperclip}
          label={`Attach files, up to ${sizeOf(FILE_BYTES)} each`}
          aria-disabled={reading.busy}
          onClick={() => picker.current?.click()}
        />
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={(change) => {
            attach(Array.from(change.target.files ?? []));
            change.target.value = "";
          }}
        />
        <TextBox
          ref={box}
          aria-label="Message"
          placeholder={isDropping ? "Drop to attach" : (placeholder ?? "Send a message")}
          disabled={disabled}
          value={text}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={({ key, repeat, nativeEvent }) =>
            key === "Escape" && !repeat && !nativeEvent.isComposing && onStop?.()
          }
          onPaste={(paste) => {
            const { files } = paste.clipboardData;
            if (files.length === 0 || isText(paste.clipboardData)) return;
            paste.preventDefault();
            attach(Array.from(files));
          }}
        />
        {onStop && (
          <IconButton
            className="icon-button stop"
            icon={Square}
            label="Stop"
            title="Stop (Esc)"
            onClick={({ detail }) => {
              // The second click of a double click would stop the next turn in the queue.
              if (detail < 2) onStop();
              box.current?.focus();
            }}
          />
        )}
        <IconButton
          className="icon-button send"
          type="submit"
          icon={ArrowUp}
          label="Send"
          disabled={!canSend}
        />
      </fieldset>
    </form>
  );
}

/** Spreadsheets put a picture of the copied cells beside their text. File managers add only names. */
function isText(clipboard: DataTransfer): boolean {
  const text = clipboard.getData("text/plain");
  return text !== "" && !Array.from(clipboard.files).every(({ name }) => text.includes(name));
}
