import { createContext } from "react";

/** What the workspace panel shows. */
export type Place =
  { kind: "tree" } | { kind: "file"; path: string } | { kind: "turn"; turnId: string };

/** Opens the panel at a place. */
export const OpenPlaceContext = createContext<(place: Place) => void>(() => {});
