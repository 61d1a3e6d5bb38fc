import { lazy, type ReactNode, Suspense } from "react";
import { SCROLLS } from "../ui/scrolls.ts";
import { Fallback } from "./fallback.tsx";
import { INLINE } from "./remark-delimiters.ts";

/** KaTeX and its fonts are fetched with the first formula. */
const Typeset = lazy(() => import("./typeset.tsx"));

/** Its source shows until KaTeX has loaded, and wherever it is not valid TeX. */
export function Maths({ source }: { source: string }): ReactNode {
  const isDisplay = !source.startsWith(INLINE);
  const tex = isDisplay ? source : source.slice(INLINE.length);
  return (
    <span className="maths" data-display={isDisplay} {...(isDisplay && SCROLLS)}>
      <Fallback to={tex}>
        <Suspense fallback={tex}>
          <Typeset tex={tex} isDisplay={isDisplay} />
        </Suspense>
      </Fallback>
    </span>
  );
}
