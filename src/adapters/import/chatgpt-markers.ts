import * as z from "zod";
import { jsonIn } from "../../core/protocol/json.ts";
import { ifValid, maybeText, text } from "./said.ts";

/** A citation or a widget, which ChatGPT's page draws. It is written with private-use characters. */
const MARKER = /\ue200[^\ue200\ue201]*\ue201|【\d+(?::\d+)?†[^【】]*】/g;
/** These bracket the words that a citation supports. */
const BRACKETS = /[\ue203\ue204\ue206]/g;

/** What a message's metadata says of one marker. */
export const reference = z.object({ matched_text: maybeText, alt: maybeText, url: ifValid(text) });
type Reference = z.infer<typeof reference>;

/** Writes each marker as Markdown. Calls `onLoss` for one of which nothing can be kept. */
export function withoutMarkers(words: string, references: Reference[], onLoss: () => void): string {
  const byMarker = new Map(references.map((each) => [each.matched_text, each]));
  return words.replace(BRACKETS, "").replace(MARKER, (marker) => {
    const { alt, url } = byMarker.get(marker) ?? {};
    const markdown = alt || ownText(marker) || citation(url);
    if (!markdown && marker !== "\ue200memcite\ue201") onLoss();
    return markdown;
  });
}

/** Some markers are words of the sentence: a name, a link or a formula. */
function ownText(marker: string): string {
  const [kind = "", first = "", second] = marker.slice(1, -1).split("\ue202");
  if (kind === "url") return linkTo(second, first) || first;
  const fields = Object(jsonIn(first));
  if (kind.endsWith("entity")) return typeof fields[1] === "string" ? fields[1] : "";
  const [widget = "", value] = Object.entries(fields)[0] ?? [];
  const { content } = Object(value);
  return widget.startsWith("math") && typeof content === "string" ? `\\[${content}\\]` : "";
}

function citation(url: string | undefined): string {
  const link = linkTo(url);
  return link && ` (${link})`;
}

function linkTo(address: string | undefined, label?: string): string {
  const url = URL.parse(address ?? "");
  if (!url || !/^https?:$/.test(url.protocol)) return "";
  return `[${(label || url.hostname).replace(/[[\]\\]/g, "\\$&")}](<${url.href}>)`;
}
