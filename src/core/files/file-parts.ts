import type { FileUIPart, TextUIPart } from "ai";
import { patched } from "../fold/fold-part.ts";
import { isToolPart, type ToolPart } from "../fold/tool-parts.ts";
import { base64Of, essenceOf } from "../protocol/data-url.ts";
import { isObject } from "../protocol/is-object.ts";
import type { Part } from "../protocol/types.ts";

/** Replaces a file. Return the same object to leave it unchanged. */
export type FileChange = (file: FileUIPart) => FileUIPart | TextUIPart;

const FOR_MODELS = /^(image\/(png|jpeg|gif|webp)|application\/pdf|audio\/(wav|mpeg|mp3))$/;
const TEXTUAL =
  /^text\/|^application\/(.+\+)?(json|xml|yaml|toml|sql|javascript|x-sh)$|^image\/svg\+xml$/;

/** How a model can get a file of this type: as a file, as text, or not at all. */
export function kindOf(mediaType: string): "file" | "text" | null {
  const essence = essenceOf(mediaType);
  if (FOR_MODELS.test(essence)) return "file";
  return TEXTUAL.test(essence) ? "text" : null;
}

/** Changes each file of a message, in order: its own, and those in what its tools gave the model. */
export function mapFiles(parts: Part[], change: FileChange): Part[] {
  return parts.map((part) => {
    if (part.type === "file" || part.type === "reasoning-file") return change(part as FileUIPart);
    if (part.type === "steering-message") {
      return patched(part, { parts: mapFiles(part.parts, change) });
    }
    return isToolPart(part) ? mapResultFiles(part, change) : part;
  });
}

export function filesOf(parts: Part[]): FileUIPart[] {
  const files: FileUIPart[] = [];
  mapFiles(parts, (file) => {
    files.push(file);
    return file;
  });
  return files;
}

function mapResultFiles(part: ToolPart, change: FileChange): ToolPart {
  const metadata = "resultProviderMetadata" in part ? part.resultProviderMetadata : undefined;
  const before = metadata?.stet?.modelOutput;
  const modelOutput = mapOutputFiles(before, change);
  if (modelOutput === before) return part;
  const stet = { ...metadata?.stet, modelOutput };
  return patched(part, { resultProviderMetadata: { ...metadata, stet } });
}

/** Like `mapFiles`, for what a tool's `toModelOutput` returned. That may have any shape. */
export function mapOutputFiles(output: unknown, change: FileChange): unknown {
  if (!isObject(output)) return output;
  const { type, value } = output;
  if (type !== "content" || !Array.isArray(value)) return output;
  const items = value.map((item: unknown) => {
    const file = isObject(item) ? fileOfItem(item) : undefined;
    const changed = file && change(file);
    return !changed || changed === file ? item : itemOf(changed);
  });
  return items.some((item, index) => item !== value[index]) ? { type, value: items } : output;
}

function fileOfItem({ type, mediaType, filename, data, url }: Record<string, unknown>) {
  if (!/^(file|image)(-data|-url)?$/.test(`${type}`)) return undefined;
  const known = typeof mediaType === "string" ? mediaType : "image/png";
  const nested = isObject(data) ? data : {};
  const base64 = typeof data === "string" ? data : nested.data;
  const link = typeof base64 === "string" ? `data:${known};base64,${base64}` : (url ?? nested.url);
  if (typeof link !== "string") return undefined;
  const name = typeof filename === "string" ? { filename } : {};
  return { type: "file", mediaType: known, url: link, ...name } satisfies FileUIPart;
}

function itemOf(part: FileUIPart | TextUIPart): object {
  if (part.type === "text") return { type: "text", text: part.text };
  const { url, ...fields } = part;
  const data = base64Of(url);
  if (data === undefined) return { ...fields, type: "file-url", url };
  return { ...fields, data: { type: "data", data } };
}
