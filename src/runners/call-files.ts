import { createDownload, type UIMessage } from "ai";
import { fileNote } from "../core/context/notes.ts";
import { filesOf, kindOf } from "../core/files/file-parts.ts";
import { base64Of } from "../core/protocol/data-url.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { ModelUse } from "../core/protocol/reports.ts";
import { type CallPart, type CallPrompt, mapParts, type ProviderModel } from "./model-types.ts";

type FilePart = Extract<CallPart, { type: "file" }>;
type Unread = NonNullable<ModelUse["unread"]>[number];

/** The files of one run's model calls: fetches links within a bound, and notes what cannot be sent (F2). */
export class CallFiles {
  /** By link. A failure is kept as its reason, so that no step fetches a link again. */
  readonly #fetched = new Map<string, Uint8Array | Unread["reason"]>();
  #fetchedBytes = 0;
  /** Media types that the provider's package has turned down. */
  #unsupported: RegExp | undefined;

  /** The package would not send the prompt. Returns whether it has files that may be why. */
  dropUnsupported(prompt: CallPrompt): boolean {
    const types = filesIn(prompt).map(({ mediaType }) => mediaType);
    const next = [/^(?!image|application\/pdf)/, /^(?!image)/].find((rest) =>
      types.some((type) => rest.test(type) && !this.#unsupported?.test(type)),
    );
    this.#unsupported = next ?? this.#unsupported;
    return next !== undefined;
  }

  /** The prompt with each link that the model cannot follow itself fetched, or replaced by a note. */
  async resolve(
    prompt: CallPrompt,
    model: ProviderModel,
    abortSignal?: AbortSignal,
  ): Promise<CallPrompt> {
    const files = filesIn(prompt);
    if (files.length === 0) return prompt;
    const supported = Object.entries(await model.supportedUrls);
    for (const { data, mediaType } of files.reverse()) {
      if (data.type !== "url" || this.#fetched.has(data.url.href)) continue;
      const follows = supported.some(
        ([type, patterns]) =>
          mediaType.startsWith(type.replace(/\*(\/\*)?$/, "")) &&
          patterns.some((pattern) => pattern.test(data.url.href.toLowerCase())),
      );
      if (!follows) this.#fetched.set(data.url.href, await this.#fetch(data.url, abortSignal));
    }
    return mapCallFiles(prompt, (file) => {
      const got = file.data.type === "url" ? this.#fetched.get(file.data.url.href) : undefined;
      if (typeof got === "string" || this.#unsupported?.test(file.mediaType)) return fileNote(file);
      return got ? { ...file, data: { type: "data", data: got } } : file;
    });
  }

  /** The files of these messages that became notes. */
  unread(messages: UIMessage[]): Unread[] {
    if (this.#fetched.size === 0 && !this.#unsupported) return [];
    return messages.flatMap(({ id: messageId, parts }) =>
      filesOf(parts)
        .filter(({ mediaType }) => kindOf(mediaType) !== null)
        .flatMap(({ url, mediaType }, file): Unread[] => {
          if (kindOf(mediaType) === "text") return [];
          if (this.#unsupported?.test(mediaType))
            return [{ messageId, file, reason: "unsupported" }];
          const got = base64Of(url) === undefined && this.#fetched.get(URL.parse(url)?.href ?? "");
          return typeof got === "string" ? [{ messageId, file, reason: got }] : [];
        }),
    );
  }

  /** The error quotes the link, which may be a credential, so it is neither logged nor stored (A7). */
  async #fetch(url: URL, signal?: AbortSignal): Promise<Uint8Array | Unread["reason"]> {
    const maxBytes = FIXED_LIMITS.linkBytes - this.#fetchedBytes;
    const timeout = AbortSignal.timeout(FIXED_LIMITS.linkMs);
    try {
      const abortSignal = signal ? AbortSignal.any([signal, timeout]) : timeout;
      const { data } = await createDownload({ maxBytes })({ url, abortSignal });
      this.#fetchedBytes += data.byteLength;
      return data;
    } catch (error) {
      signal?.throwIfAborted();
      return /exceeded maximum size/i.test(Object(error).message) ? "too_large" : "refused";
    }
  }
}

function filesIn(prompt: CallPrompt): FilePart[] {
  const files: FilePart[] = [];
  mapCallFiles(prompt, (file) => {
    files.push(file);
    return file;
  });
  return files;
}

function mapCallFiles(
  prompt: CallPrompt,
  change: (file: FilePart) => FilePart | { type: "text"; text: string },
): CallPrompt {
  return mapParts(prompt, (part) => {
    if (part.type === "file") return change(part);
    if (part.type !== "tool-result" || part.output.type !== "content") return part;
    const value = part.output.value.map((item) => (item.type === "file" ? change(item) : item));
    return { ...part, output: { ...part.output, value } };
  });
}
