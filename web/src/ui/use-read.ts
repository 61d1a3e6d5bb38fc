import { createContext, use, useEffect, useEffectEvent, useState } from "react";
import { wordsOf } from "../wording.ts";
import { useNotice } from "./notices.tsx";

/** D1. When its value changes, every read within is made again, since it may hold erased text. */
export const RereadContext = createContext<unknown>(null);

/** The answer to a read, which is made again whenever `version` changes. Null until the first. */
export function useRead<T>(read: () => Promise<T>, version: unknown): T | null {
  const notify = useNotice();
  const [answer, setAnswer] = useState<T | null>(null);
  const reread = use(RereadContext);
  const start = useEffectEvent((..._versions: unknown[]) => read());
  useEffect(() => {
    let isNewest = true;
    start(version, reread).then(
      (value) => isNewest && setAnswer(value),
      (error: Error) => isNewest && notify({ tone: "error", text: wordsOf(error) }),
    );
    return () => {
      isNewest = false;
    };
  }, [version, reread, notify]);
  return answer;
}
