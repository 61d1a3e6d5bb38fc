import "./markdown.css";
import { memo, type ReactNode, useDeferredValue } from "react";
import ReactMarkdown, { type Components, type ExtraProps } from "react-markdown";
import remend from "remend";
import { SCROLLS } from "../ui/scrolls.ts";
import { CodeBlock } from "./code-block.tsx";
import { File } from "./file.tsx";
import { Link } from "./link.tsx";
import { Maths } from "./maths.tsx";
import { REMARK_PLUGINS } from "./remark-plugins.ts";
import { stretchesOf } from "./stretches.ts";

interface Props {
  text: string;
  isPartial: boolean;
}

/** One star or underscore is too often no emphasis to be closed on a guess. */
const MENDING = {
  linkMode: "text-only",
  italic: false,
  katex: false,
  htmlTags: false,
  singleTilde: false,
} as const;

/** Raw HTML is shown as text, so these two are the only elements that carry an address. */
const COMPONENTS: Components = {
  a: ({ href, children }) => <Link href={href}>{children}</Link>,
  img: ({ src = "", alt }) => <File url={src} name={alt} mediaType="image/*" />,
  code: ({ className, children }) =>
    className?.startsWith("math-") ? (
      <Maths tex={`${children}`} isDisplay={className === "math-display"} />
    ) : (
      <code dir="ltr">{children}</code>
    ),
  pre: ({ node }) => {
    const { code, language } = codeOf(node);
    return language === "math" ? (
      <Maths tex={code} isDisplay />
    ) : (
      <CodeBlock code={code} language={language} />
    );
  },
  input: ({ checked }) => <input type="checkbox" checked={checked} disabled aria-label="Done" />,
  table: ({ children }) => (
    <div className="table" dir="auto" {...SCROLLS}>
      <table>{children}</table>
    </div>
  ),
};

const Parsed = memo(function Parsed({ text, isPartial }: Props): ReactNode {
  return (
    <ReactMarkdown remarkPlugins={REMARK_PLUGINS} components={COMPONENTS}>
      {isPartial ? remend(text, MENDING) : text}
    </ReactMarkdown>
  );
});

/** A partial text has its open marks closed. A whole one is parsed in one piece, for its footnotes. */
export function Markdown({ text, isPartial }: Props): ReactNode {
  const recent = useDeferredValue(text);
  const stretches = isPartial ? stretchesOf(recent) : [{ start: 0, source: text }];
  return (
    <div className="markdown">
      {stretches.map(({ start, source }, index) => (
        <Parsed key={start} text={source} isPartial={isPartial && index === stretches.length - 1} />
      ))}
    </div>
  );
}

function codeOf(pre: ExtraProps["node"]): { code: string; language?: string } {
  const element = pre?.children[0];
  if (element?.type !== "element") return { code: "" };
  const code = element.children.map((child) => (child.type === "text" ? child.value : "")).join("");
  const language = /language-([^\s,]+)/.exec(`${element.properties.className}`)?.[1];
  return { code: code.replace(/\n$/, ""), language };
}
