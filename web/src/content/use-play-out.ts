import { useEffect, useRef, useState } from "react";
import { useMedia } from "../ui/use-media.ts";

/** A little longer than the server takes between two commits, so that the text never stands still. */
const PLAY_MS = 140;

/**
 * As much of a growing text as should show now. Each batch is spread over the wait for the next,
 * so the screen is never more than `PLAY_MS` behind. What was there at first shows at once.
 */
export function usePlayOut(text: string, isGrowing: boolean): string {
  const plays = !useMedia("(prefers-reduced-motion: reduce)") && isGrowing;
  const [length, setLength] = useState(text.length);
  const shown = useRef(length);
  useEffect(() => {
    const [from, start] = [shown.current, performance.now()];
    if (!plays || from === text.length) return;
    let frame = requestAnimationFrame(function step() {
      const progress = Math.min((performance.now() - start) / PLAY_MS, 1);
      shown.current = Math.ceil(from + (text.length - from) * progress);
      setLength(shown.current);
      if (progress < 1) frame = requestAnimationFrame(step);
    });
    return () => cancelAnimationFrame(frame);
  }, [text, plays]);
  if (!plays) return text;
  const splitsPair = (text.codePointAt(length - 1) ?? 0) > 0xffff;
  return text.slice(0, splitsPair ? length + 1 : length);
}
