import type { ComponentProps, KeyboardEvent, ReactNode } from "react";

/**
 * Grows with its text. Enter submits its form, and Shift+Enter starts a new line. A touch screen's
 * keyboard has no Shift+Enter, so there Enter is the new line.
 */
export function TextBox(props: ComponentProps<"textarea">): ReactNode {
  function onKeyDown(key: KeyboardEvent<HTMLTextAreaElement>): void {
    props.onKeyDown?.(key);
    // An Enter that picks a word in an input method is not meant for the form.
    if (key.key !== "Enter" || key.shiftKey || key.nativeEvent.isComposing) return;
    if (matchMedia("(pointer: coarse)").matches && !key.ctrlKey && !key.metaKey) return;
    key.preventDefault();
    key.currentTarget.form?.requestSubmit();
  }
  return <textarea className="text-box" dir="auto" rows={1} {...props} onKeyDown={onKeyDown} />;
}
