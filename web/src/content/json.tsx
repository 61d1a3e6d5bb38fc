import { memo, type ReactNode } from "react";
import { SCROLLS } from "../ui/scrolls.ts";

interface Props {
  value: unknown;
  /** For what a person is asked to approve, of which nothing may be left out. */
  whole?: boolean;
}

const SHOWN_CHARS = 20_000;

export const Json = memo(function Json({ value, whole }: Props): ReactNode {
  const text = JSON.stringify(value, null, 2) ?? "";
  const shown = whole ? text : text.slice(0, SHOWN_CHARS);
  const hidden = text.length - shown.length;
  return (
    <pre className="json" {...SCROLLS}>
      {shown}
      {hidden > 0 && `\n… and ${hidden.toLocaleString()} more characters`}
    </pre>
  );
});
