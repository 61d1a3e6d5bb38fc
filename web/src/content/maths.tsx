import { lazy, type ReactNode, Suspense } from "react";
import { SCROLLS } from "../ui/scrolls.ts";
import { Fallback } from "./fallback.tsx";

/** KaTeX and its fonts are fetched with the first formula. */
const Typeset = lazy(() => import("./typeset.tsx"));

/** A formula with more source than this may be wider than a phone, and then scrolls. */
const NARROW_CHARS = 30;

/** Its source shows until KaTeX has loaded, and wherever it is not valid TeX. */
export function Maths({ tex, isDisplay }: { tex: string; isDisplay: boolean }): ReactNode {
  const mayScroll = isDisplay || tex.length > NARROW_CHARS;
  return (
    <span className="maths" dir="ltr" data-display={isDisplay} {...(mayScroll && SCROLLS)}>
      <Fallback to={tex}>
        <Suspense fallback={tex}>
          <Typeset tex={tex} isDisplay={isDisplay} />
        </Suspense>
      </Fallback>
    </span>
  );
}
