import { lazy, type ReactNode, Suspense } from "react";
import { CopyButton } from "../ui/copy-button.tsx";
import { SCROLLS } from "../ui/scrolls.ts";
import { Fallback } from "./fallback.tsx";

/** The grammars are large, so they are fetched with the first block that names a language. */
const Highlighted = lazy(() => import("./highlighted.tsx"));

export function CodeBlock({ code, language }: { code: string; language?: string }): ReactNode {
  return (
    <figure className="code-block" dir="ltr">
      <figcaption>
        <span className="clip">{language ?? "text"}</span>
        <CopyButton label="Copy code" text={code} />
      </figcaption>
      <pre {...SCROLLS}>
        <code>
          <Fallback to={code}>
            <Suspense fallback={code}>
              {language ? <Highlighted code={code} language={language} /> : code}
            </Suspense>
          </Fallback>
        </code>
      </pre>
    </figure>
  );
}
