import "./composer.css";
import { ArrowUp, Paperclip, Square, X } from "lucide-react";
import { type ReactNode, type SyntheticEvent, useEffect, useRef } from "react";
import type { Part } from "stet/client";
import { IconButton } from "../ui/icon-button.tsx";
import { useTask } from "../ui/use-task.ts";
import { type Attachment, IMAGE_TYPES, IMAGES_MB, readImages } from "./attachments.ts";
import { readDraft, useDraft, writeDraft } from "./drafts.ts";
import { TextBox } from "./text-box.tsx";

interface Props {
  draftKey: string;
  placeholder?: string;
  disabled?: boolean;
  onSend(parts: Part[]): void;
  /** Given while there is a turn to stop. */
  onStop?(): void;
}

export function Composer({ draftKey, placeholder, disabled, onSend, onStop }: Props): ReactNode {
  const text = useDraft(draftKey, "text") ?? "";
  const images = useDraft(draftKey, "attachments") ?? [];
  const setText = (next: string): void => writeDraft(draftKey, "text", next || undefined);
  const setImages = (next: Attachment[]): void =>
    writeDraft(draftKey, "attachments", next.length > 0 ? next : undefined);
  const reading = useTask();
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const canSend = !disabled && !reading.busy && (text.trim() !== "" || images.length > 0);

  useEffect(() => {
    // On a touch screen the keyboard would cover what the person came to read.
    if (!disabled && matchMedia("(pointer: fine)").matches) box.current?.focus();
  }, [disabled]);

  function submit(event: SyntheticEvent): void {
    event.preventDefault();
    if (!canSend) return;
    const parts: Part[] = images.map(({ bytes: _bytes, key: _key, ...file }) => file);
    if (text.trim()) parts.push({ type: "text", text: text.trim() });
    setText("");
    setImages([]);
    box.current?.focus();
    onSend(parts);
  }

  function attach(event: SyntheticEvent, list: FileList | null): void {
    const files = Array.from(list ?? []);
    if (files.length === 0) return;
    event.preventDefault();
    reading.run(async () => {
      const added = await readImages(files, images);
      setImages([...(readDraft(draftKey, "attachments") ?? []), ...added]);
    });
  }

  return (
    <form className="composer" onSubmit={submit}>
      <Previews images={images} onChange={setImages} />
      <fieldset disabled={disabled}>
        <IconButton
          icon={Paperclip}
          label={`Attach images, up to ${IMAGES_MB} MB`}
          onClick={() => picker.current?.click()}
        />
        <input
          ref={picker}
          type="file"
          accept={IMAGE_TYPES.join()}
          multiple
          hidden
          onChange={(change) => {
            attach(change, change.target.files);
            change.target.value = "";
          }}
        />
        <TextBox
          ref={box}
          aria-label="Message"
          placeholder={placeholder ?? "Send a message"}
          disabled={disabled}
          value={text}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={({ key, repeat, nativeEvent }) =>
            key === "Escape" && !repeat && !nativeEvent.isComposing && onStop?.()
          }
          onPaste={(paste) =>
            paste.clipboardData.getData("text/plain") || attach(paste, paste.clipboardData.files)
          }
          onDrop={(drop) => attach(drop, drop.dataTransfer.files)}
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

function Previews(props: {
  images: Attachment[];
  onChange(images: Attachment[]): void;
}): ReactNode {
  const { images, onChange } = props;
  if (images.length === 0) return null;
  return (
    <ul className="previews" aria-label="Attachments">
      {images.map((image) => (
        <li key={image.key}>
          <img src={image.url} alt={image.filename} />
          <IconButton
            icon={X}
            label={`Remove ${image.filename}`}
            onClick={() => onChange(images.filter((other) => other !== image))}
          />
        </li>
      ))}
    </ul>
  );
}
