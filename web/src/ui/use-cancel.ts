import { useCallback, useEffect, useRef } from "react";

/**
 * Gives the options for a command that is taken back if it still waits when this component goes.
 * Without it, what a dialog asked for offline would run after its Cancel.
 */
export function useCancel(): () => { signal?: AbortSignal } {
  const controller = useRef<AbortController>(null);
  useEffect(() => {
    const mounted = new AbortController();
    controller.current = mounted;
    return () => mounted.abort();
  }, []);
  return useCallback(() => ({ signal: controller.current?.signal }), []);
}
