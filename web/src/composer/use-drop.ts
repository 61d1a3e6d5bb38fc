import { useEffect, useEffectEvent, useState } from "react";

/** Takes files that are dropped anywhere on the page. True while some are held over it. */
export function useDrop(onFiles: (files: File[]) => void): boolean {
  const [isOver, setOver] = useState(false);
  const take = useEffectEvent(onFiles);
  useEffect(() => {
    function onDrag(drag: DragEvent): void {
      if (!drag.dataTransfer?.types.includes("Files")) return;
      // Left alone, the browser would leave the page to show the file.
      drag.preventDefault();
      setOver(drag.type === "dragover");
      if (drag.type === "drop") take(Array.from(drag.dataTransfer.files));
    }
    const unmounted = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      addEventListener(type, onDrag, { signal: unmounted.signal });
    }
    return () => unmounted.abort();
  }, []);
  return isOver;
}
