import { useAuiState } from "@assistant-ui/react";
import type { UIMessage } from "ai";
import type { UseSession, UseSessions } from "../client/react.ts";

/** The current thread's session, as `useSession` gives it. */
export type StetSession<State = unknown, M extends UIMessage = UIMessage> = UseSession<State, M> & {
  id: string;
  /** The list behind the threads. Its `loadOlder` adds a page, which assistant-ui has no slot for. */
  threads: UseSessions;
  /** Passes a failure to the runtime's `onError`. */
  report(error: unknown): void;
};

/** Reads the session of the nearest `AssistantRuntimeProvider`, whose runtime must be Stet's. */
export function useStetSession<State = unknown, M extends UIMessage = UIMessage>(): StetSession<
  State,
  M
> {
  const extras = useAuiState(({ thread }) => thread.extras) as
    | { stet?: StetSession<State, M> }
    | undefined;
  if (!extras?.stet)
    throw new Error("useStetSession needs a runtime from useStetRuntime above it.");
  return extras.stet;
}
