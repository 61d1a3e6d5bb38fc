import { useEffect, useEffectEvent, useState } from "react";
import { wordsOf } from "../wording.ts";
import { useNotice } from "./notices.tsx";

/** The answer to a read, which is made again whenever `version` changes. Null until the first. */
export function useRead<T>(read: () => Promise<T>, version: unknown): T | null {
  const notify = useNotice();
  const [answer, setAnswer] = useState<T | null>(null);
  const start = useEffectEvent((_version: unknown) => read());
  useEffect(() => {
    let isNewest = true;
    start(version).then(
      (value) => isNewest && setAnswer(value),
      (error: Error) => isNewest && notify({ tone: "error", text: wordsOf(error) }),
    );
    return () => {
      isNewest = false;
    };
  }, [version, notify]);
  return answer;
}
