import type { StetError } from "stet/client";
import { useRead } from "../ui/use-read.ts";
import { useFiles } from "./use-files.ts";

/** Drawing or comparing more than this would freeze the page. */
export const TEXT_BYTES = 2 ** 20;

export type Content =
  | { kind: "text"; text: string }
  | { kind: "bytes"; blob: Blob }
  /** That version was pruned or erased. */
  | { kind: "gone" };

/** One version of a file, or null while it loads. A null `version` is a file that does not exist, and reads as empty. */
export function useContent(path: string, version: string | null): Content | null {
  const { read } = useFiles();
  const key = `${version} ${path}`;
  const answer = useRead(async () => {
    if (version === null) return { key, content: { kind: "text", text: "" } as Content };
    return { key, content: await read(path, { version }).then(contentOf, goneOrThrow) };
  }, key);
  return answer?.key === key ? answer.content : null;
}

async function contentOf(blob: Blob): Promise<Content> {
  if (blob.size > TEXT_BYTES) return { kind: "bytes", blob };
  const bytes = new Uint8Array(await blob.arrayBuffer());
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    return bytes.includes(0) ? { kind: "bytes", blob } : { kind: "text", text };
  } catch {
    return { kind: "bytes", blob };
  }
}

function goneOrThrow(error: StetError): Content {
  if (error.code !== "not_found") throw error;
  return { kind: "gone" };
}
