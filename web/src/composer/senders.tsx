import { createContext, type ReactNode, use, useEffect, useState } from "react";
import type { Client, Part, StetError } from "stet/client";
import { useSession } from "stet/react";
import { useVisible } from "../ui/use-visible.ts";
import { wordsOf } from "../wording.ts";
import { isUploaded } from "./attachments.ts";
import { removeOutgoing, saveOutgoing, useOutgoing } from "./outgoing.ts";
import { sendParts } from "./send-parts.ts";
import type { Outgoing } from "./unsent.ts";

/** The share of each outgoing message's bytes that has gone, by its id. */
type Progress = Record<string, number | undefined>;
type SetProgress = (next: (progress: Progress) => Progress) => void;

const ProgressContext = createContext<Progress>({});
const PASSING = ["unavailable", "busy", "unauthenticated"];
const FIRST_RETRY_MS = 1_000;
const LAST_RETRY_MS = 30_000;

export const useProgress = ({ id }: Outgoing): number | undefined => use(ProgressContext)[id];

/** Sends the outgoing messages of every session, whichever one is on screen. */
export function Senders({ client, children }: { client: Client; children: ReactNode }): ReactNode {
  const [progress, setProgress] = useState<Progress>({});
  const waiting = useOutgoing().filter(({ error }) => error === undefined);
  return (
    <ProgressContext value={progress}>
      {Array.from(Map.groupBy(waiting, ({ sessionId }) => sessionId)).map(
        ([id, [first]]) =>
          first && <Sender key={id} client={client} outgoing={first} setProgress={setProgress} />,
      )}
      {children}
    </ProgressContext>
  );
}

function Sender(props: { client: Client; outgoing: Outgoing; setProgress: SetProgress }): null {
  const { client, outgoing, setProgress } = props;
  const { connection, send } = useSession(client, outgoing.sessionId, { create: outgoing.create });
  const [tries, setTries] = useState(0);
  // A tab in the background leaves the work to the one where it began.
  const [wasSeen, setSeen] = useState(false);
  if (useVisible() && !wasSeen) setSeen(true);
  // A closed connection is tried too, so that the refusal is heard.
  const isReachable = connection === "live" || connection === "closed";
  const isDue = wasSeen && (isReachable || outgoing.input.parts.every(isUploaded));

  useEffect(() => {
    if (!isDue) return;
    const cancel = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const report = (sent?: number): void => setProgress((all) => ({ ...all, [outgoing.id]: sent }));
    uploadAll(client, outgoing, report, cancel.signal).then(
      (parts) => {
        if (cancel.signal.aborted) return;
        sendParts(send, { ...outgoing.input, id: outgoing.id, parts });
        removeOutgoing(outgoing);
      },
      (error: StetError) => {
        if (cancel.signal.aborted) return;
        if (!PASSING.includes(error.code)) saveOutgoing({ ...outgoing, error: wordsOf(error) });
        else
          timer = setTimeout(
            setTries,
            Math.min(FIRST_RETRY_MS * 2 ** tries, LAST_RETRY_MS),
            tries + 1,
          );
      },
    );
    return () => {
      cancel.abort();
      clearTimeout(timer);
      report();
    };
  }, [client, outgoing, isDue, tries, send, setProgress]);
  return null;
}

async function uploadAll(
  client: Client,
  { sessionId, input }: Outgoing,
  report: (sent: number) => void,
  signal: AbortSignal,
): Promise<Part[]> {
  const total = input.parts.reduce((sum, part) => sum + (isUploaded(part) ? 0 : part.size), 0);
  const parts: Part[] = [];
  let done = 0;
  for (const part of input.parts) {
    if (isUploaded(part)) {
      parts.push(part);
      continue;
    }
    const onProgress = (sent: number): void => report((done + sent * part.size) / total);
    parts.push(await client.upload(sessionId, part, { onProgress, signal }));
    done += part.size;
  }
  return parts;
}
