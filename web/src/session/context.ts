import { type Context, createContext, use } from "react";
import type { Client, SessionActions, View } from "stet/client";

/** What stays the same while a reply streams, so that settled messages do not render again. */
export interface Controls extends SessionActions {
  id: string;
  client: Client;
  /** Null for the holder of a share link. */
  userId: string | null;
  status: View["status"];
  role: View["role"];
  /** An operator may do all that the owner may. */
  isOwner: boolean;
  /** Whether a person has taken over from the agent, or has been asked to. */
  isHeld: boolean;
  canWrite: boolean;
  /** Whether this reader gets the outside view: a customer, a guest in their session, or the holder of a share link. */
  isOutside: boolean;
  /** A child session takes no command but a steer or a stop (G6), so it is drawn as for a viewer. */
  isChild: boolean;
}

export const ControlsContext = createContext<Controls | null>(null);
export const ViewContext = createContext<View | null>(null);

export const useControls = (): Controls => useProvided(ControlsContext);
export const useView = (): View => useProvided(ViewContext);

/** How to name a user to this reader. */
export function useNameOf(): (user: string) => string {
  const { userId } = useControls();
  return (user) => (user === userId ? "You" : user);
}

function useProvided<T>(context: Context<T | null>): T {
  const value = use(context);
  if (value === null) throw new Error("This component belongs inside an open session.");
  return value;
}
