import * as z from "zod";
import { parseAt, parseList } from "../../core/archive/reading.ts";
import { base64Of } from "../../core/protocol/data-url.ts";
import { refuse } from "../../core/protocol/errors.ts";
import { ANTHROPIC_BLOCKS } from "./anthropic.ts";
import { LANGCHAIN_BLOCKS } from "./langchain-blocks.ts";
import { MODEL_BLOCKS, providerOptions } from "./model-messages.ts";
import { OPENAI_BLOCKS } from "./openai.ts";
import {
  anything,
  type BlockReader,
  blocksOf,
  emptyContent,
  type Findings,
  ifValid,
  label,
  maybeText,
  type Place,
  sourceOf,
  text,
} from "./said.ts";

const cited = ifValid(z.array(ifValid(z.object({ type: anything, url: text, title: maybeText }))));

/** Every format has this block. Anthropic's cites under one name, and LangChain's under another. */
const TEXT_BLOCK = blocksOf()(
  ["text", "input_text", "output_text"],
  { text, providerOptions, citations: cited, annotations: cited },
  ({ text, providerOptions: providerMetadata, citations = [], annotations = [] }, { into }) => {
    into.parts.push({ type: "text", text, ...(providerMetadata && { providerMetadata }) });
    for (const each of [...citations, ...annotations]) if (each) into.parts.push(sourceOf(each));
  },
);

function byType(readers: BlockReader[]): Map<string, BlockReader[]> {
  const types = readers.flatMap(({ types }) => types);
  return new Map(types.map((type) => [type, readers.filter(({ types }) => types.includes(type))]));
}

/** Gateways and LangChain pass providers' blocks through, so any message may hold any format's. */
const PROVIDERS = [TEXT_BLOCK, ...OPENAI_BLOCKS, ...ANTHROPIC_BLOCKS];
const READERS = byType([...PROVIDERS, ...MODEL_BLOCKS, ...LANGCHAIN_BLOCKS]);
/** A file block of LangChain's can also pass as one of the AI SDK's, which would lose its name. */
const LANGCHAIN_READERS = byType([...PROVIDERS, ...LANGCHAIN_BLOCKS, ...MODEL_BLOCKS]);

const typed = z.object({ type: label, text: anything });
/** The blocks that are text or a file. Any other item in a result is data. */
const IN_RESULTS = /text|image|audio|video|file$|^file-|media|document|^search_result$/;

function readersOf(type: string, { format }: Findings): BlockReader[] {
  return (format === "langchain" ? LANGCHAIN_READERS : READERS).get(type) ?? [];
}

/** Returns false if the block has the shape of none of the readers. */
function readBlock(raw: unknown, readers: BlockReader[], place: Place): boolean {
  for (const { schema, format, read } of readers) {
    const { data, success } = schema.safeParse(raw);
    if (!success) continue;
    place.findings.format ??= format;
    place.findings.leftOut.compare(place.path, raw, data);
    read(data as never, place);
    return true;
  }
  return false;
}

/** Reads a string, or a list of blocks. An unknown kind is named, and a malformed one refused. */
export function readContent(content: unknown, { path, into, findings }: Place): void {
  if (typeof content === "string") {
    if (content) into.parts.push({ type: "text", text: content });
    return;
  }
  for (const [index, raw] of parseList(path, anything, content ?? []).entries()) {
    const place = { path: `${path}.${index}`, into, findings };
    if (typeof raw === "string") {
      readContent(raw, place);
      continue;
    }
    const { type, text: words } = parseAt(place.path, typed, raw);
    const readers = readersOf(type, findings);
    if (readBlock(raw, readers, place)) continue;
    const expected = readers.find(({ format }) => format === findings.format) ?? readers[0];
    if (expected) parseAt(place.path, expected.schema, raw);
    const name = JSON.stringify(type.slice(0, 50));
    // These may be all that was said, or nothing that anyone said, so neither guess is made.
    if (words)
      refuse("invalid", `${place.path}.type: ${name} is no known type. For words, use "text".`);
    findings.leftOut.add(place.path, `a block of type ${name}`);
  }
}

/**
 * A tool's result, which is text, or text and files in the shape that the model is sent them.
 * Undefined if the value holds no block, and so is the tool's own data.
 */
export function resultContent(
  path: string,
  value: unknown,
  findings: Findings,
): string | object[] | undefined {
  if (!Array.isArray(value)) return undefined;
  const into = emptyContent();
  let blocks = 0;
  for (const [index, raw] of value.entries()) {
    const type = typed.safeParse(raw).data?.type;
    const readers = type && IN_RESULTS.test(type) && readersOf(type, findings);
    if (readers && readBlock(raw, readers, { path: `${path}.${index}`, into, findings })) blocks++;
    else
      into.parts.push({ type: "text", text: typeof raw === "string" ? raw : JSON.stringify(raw) });
  }
  if (blocks === 0) return undefined;
  const items = into.parts.map((part) => resultItem(Object(part)));
  return items.every((item) => "text" in item) ? items.map(({ text }) => text).join("\n") : items;
}

type ResultItem =
  { type: "text"; text: string } | { type: "file"; mediaType?: string; data: object };

function resultItem(part: Record<string, string>): ResultItem {
  const { type, url = "", mediaType, filename } = part;
  if (type !== "file") return { type: "text", text: part.text ?? JSON.stringify(part) };
  const base64 = base64Of(url);
  const data = base64 === undefined ? { type: "url", url } : { type: "data", data: base64 };
  return { type, mediaType, data, ...(filename && { filename }) };
}
