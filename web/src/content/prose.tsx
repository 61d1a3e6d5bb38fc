import { memo, type ReactNode } from "react";
import { Fallback } from "./fallback.tsx";
import { Markdown } from "./markdown.tsx";
import { usePlayOut } from "./use-play-out.ts";

/** Parsing more than this would freeze the page. */
const MARKDOWN_CHARS = 100_000;

/** So would a line with a thousand marks, as from a model stuck in a loop: the cost is quadratic. */
const TANGLED_LINE = /^(?:[^*_[>+\n-]*[*_[>+-]){1000}/m;

/** A model's text: Markdown where that is possible, and plain otherwise. */
export const Prose = memo(function Prose(props: { text: string; isPartial: boolean }): ReactNode {
  const text = usePlayOut(props.text, props.isPartial);
  const plain = <p className="plain">{text}</p>;
  if (props.text.length > MARKDOWN_CHARS || TANGLED_LINE.test(props.text)) return plain;
  return (
    <Fallback to={plain}>
      <Markdown text={text} isPartial={props.isPartial} />
    </Fallback>
  );
});
