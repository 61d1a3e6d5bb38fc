import "katex/dist/katex.min.css";
import katex from "katex";
import { type ReactNode, useLayoutEffect, useRef } from "react";

/** No links, no images and no giant boxes, whatever the model wrote. */
const OPTIONS = { trust: false, strict: false, maxSize: 20, maxExpand: 1000 } as const;

export default function Typeset(props: { tex: string; isDisplay: boolean }): ReactNode {
  const { tex, isDisplay } = props;
  const element = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    const span = element.current as HTMLElement;
    try {
      fill(span, katex.renderToString(tex, { ...OPTIONS, displayMode: isDisplay }));
    } catch {
      span.textContent = tex;
    }
  }, [tex, isDisplay]);
  return <span ref={element} />;
}

/**
 * The page's policy forbids `style` attributes, which even `katex.render` sets, but lets a script
 * style an element. KaTeX escapes every quotation mark of the source, so only attributes match.
 */
function fill(span: HTMLElement, html: string): void {
  span.innerHTML = html.replaceAll(' style="', ' data-style="');
  for (const styled of span.querySelectorAll<HTMLElement>("[data-style]")) {
    styled.style.cssText = styled.dataset.style as string;
  }
}
