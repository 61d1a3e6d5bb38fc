import { type RefObject, useCallback, useLayoutEffect, useRef, useState } from "react";

const NEAR_PX = 48;

interface Scroll {
  viewport: RefObject<HTMLElement | null>;
  isAtEnd: boolean;
  toEnd(): void;
}

/**
 * Follows the end of the transcript until the reader scrolls up, and again once they send. Until
 * then the message that they are reading stays where it is, whatever arrives or grows above it.
 */
export function useScroll(sentId: string | undefined): Scroll {
  const viewport = useRef<HTMLElement>(null);
  const follows = useRef(true);
  const [isAtEnd, setAtEnd] = useState(true);
  const toEnd = useCallback(() => {
    follows.current = true;
    viewport.current?.scrollTo(0, viewport.current.scrollHeight);
  }, []);

  useLayoutEffect(() => {
    const element = viewport.current as HTMLElement;
    let lastTop = 0;
    let anchor: { message: HTMLElement; offset: number } | undefined;
    function settle(): void {
      // Anything above the anchor that changed its height has moved it by as much.
      const moved = anchor?.message.isConnected ? anchor.message.offsetTop - anchor.offset : 0;
      // Growth alone also puts the end out of reach, so only scrolling up lets go of it.
      const wentUp = element.scrollTop < lastTop;
      const isNear = element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_PX;
      follows.current = isNear || (follows.current && !wentUp);
      if (follows.current && !wentUp) toEnd();
      else if (moved !== 0 && !isNear) element.scrollTop += moved;
      lastTop = element.scrollTop;
      const message = Array.from(element.querySelectorAll("article")).find(
        ({ offsetTop, offsetHeight }) => offsetTop + offsetHeight > lastTop,
      );
      anchor = message && { message, offset: message.offsetTop };
      setAtEnd(follows.current);
    }
    const resizes = new ResizeObserver(settle);
    for (const box of [element, ...Array.from(element.children)]) resizes.observe(box);
    element.addEventListener("scroll", settle);
    return () => {
      resizes.disconnect();
      element.removeEventListener("scroll", settle);
    };
  }, [toEnd]);

  useLayoutEffect(() => {
    if (sentId) toEnd();
  }, [sentId, toEnd]);

  return { viewport, isAtEnd, toEnd };
}
