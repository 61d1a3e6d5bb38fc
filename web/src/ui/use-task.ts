import { useCallback, useState } from "react";
import { wordsOf } from "../wording.ts";
import { useNotice } from "./notices.tsx";

export interface Task {
  /** Never rejects: a failure becomes a notice, unless the person cancelled. */
  run(work: () => Promise<unknown>): Promise<void>;
  busy: boolean;
}

/** Work that a person asked for, which takes a while and may be refused. */
export function useTask(): Task {
  const notify = useNotice();
  const [running, setRunning] = useState(0);
  const run = useCallback<Task["run"]>(
    async (work) => {
      notify(null);
      setRunning((number) => number + 1);
      try {
        await work();
      } catch (error) {
        if ((error as Error).name !== "AbortError") notify({ tone: "error", text: wordsOf(error) });
      } finally {
        setRunning((number) => number - 1);
      }
    },
    [notify],
  );
  return { run, busy: running > 0 };
}
