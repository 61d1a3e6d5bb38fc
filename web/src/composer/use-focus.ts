import { type RefObject, useLayoutEffect } from "react";

/** The caret of a composer that has just gone while it had the focus. */
let leftBehind: [start: number, end: number] | null = null;

/**
 * Focuses the composer when it can be used. A first message replaces the page, and the composer
 * with it, so the new one takes over the old one's focus and caret before the next key arrives.
 */
export function useFocus(box: RefObject<HTMLTextAreaElement | null>, disabled = false): void {
  useLayoutEffect(() => {
    const element = box.current;
    if (!element || disabled) return;
    // On a touch screen the keyboard would cover what the person came to read.
    if (leftBehind || matchMedia("(pointer: fine)").matches) {
      const { length } = element.value;
      element.focus();
      element.setSelectionRange(...(leftBehind ?? [length, length]));
    }
    return () => {
      if (document.activeElement !== element) return;
      leftBehind = [element.selectionStart, element.selectionEnd];
      queueMicrotask(() => {
        leftBehind = null;
      });
    };
  }, [box, disabled]);
}
