import { type ReactNode, useEffect, useState } from "react";
import { CodeBlock } from "../content/code-block.tsx";
import { Prose } from "../content/prose.tsx";
import { sizeOf } from "../wording.ts";
import { type Content, TEXT_BYTES } from "./use-content.ts";

/** Highlighting more than this would freeze the page. */
const HIGHLIGHTED_CHARS = 100_000;

/** Markdown is drawn, other text is shown as code, and a picture as itself. */
export function FileContent({
  path,
  content,
}: {
  path: string;
  content: Content | null;
}): ReactNode {
  const extension = /\.(\w+)$/.exec(path)?.[1]?.toLowerCase();
  if (!content) return <p className="muted small">Reading…</p>;
  if (content.kind === "gone") return <p className="muted">That version is no longer kept.</p>;
  if (content.kind === "bytes") {
    if (/^(png|jpe?g|gif|webp)$/.test(extension ?? ""))
      return <Image blob={content.blob} path={path} />;
    const reason = content.blob.size > TEXT_BYTES ? `over ${sizeOf(TEXT_BYTES)}` : "not text";
    return <p className="no-files muted small">It is {reason}. Download it to open it.</p>;
  }
  const { text } = content;
  if (text === "") return <p className="no-files muted small">It is empty.</p>;
  if (extension === "md") return <Prose text={text} isPartial={false} />;
  return (
    <CodeBlock code={text} language={text.length > HIGHLIGHTED_CHARS ? undefined : extension} />
  );
}

function Image({ blob, path }: { blob: Blob; path: string }): ReactNode {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    // With no type, the address can be drawn as a picture but never opened as a page of ours.
    const local = URL.createObjectURL(blob.slice(0, blob.size, "application/octet-stream"));
    setUrl(local);
    return () => URL.revokeObjectURL(local);
  }, [blob]);
  return <img className="file-image" src={url} alt={path} />;
}
