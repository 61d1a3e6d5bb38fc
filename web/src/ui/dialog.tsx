import "./dialog.css";
import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { createPortal } from "react-dom";
import { IconButton } from "./icon-button.tsx";
import { Notices } from "./notices.tsx";

interface Props {
  title: string;
  /** Makes it a sheet along that edge of the window. */
  edge?: "left" | "right";
  /** `wide` has room for code, and `full` takes as much of the window as its content needs. */
  size?: "wide" | "full";
  onClose(): void;
  children: ReactNode;
}

/** Modal for as long as it is mounted. The browser traps the focus, and gives it back after. */
export function Dialog({ title, edge, size, onClose, children }: Props): ReactNode {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("[data-autofocus]")?.focus();
    return () => dialog?.close();
  }, []);
  return createPortal(
    <dialog
      ref={element}
      className="dialog"
      data-edge={edge}
      data-size={size}
      aria-labelledby={titleId}
      closedby="any"
      onClose={({ target }) => target !== element.current || element.current.open || onClose()}
    >
      <header>
        <h2 id={titleId}>{title}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </header>
      <Notices>{children}</Notices>
    </dialog>,
    // Where it is used, it would take on the styles of a message, or sit inside a paragraph.
    document.body,
  );
}
