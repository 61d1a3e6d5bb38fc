import { createContext } from "react";

/** Opens a child session's transcript beside the chat. */
export const OpenChildContext = createContext<(sessionId: string) => void>(() => {});
