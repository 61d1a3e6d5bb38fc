import { toBase64 } from "@exodus/bytes/base64.js";
import type { SessionCaller } from "../../actors/handle.ts";
import { type Base64Source, withNestedBytes } from "../../core/files/nested.ts";
import { Placeholders } from "../../core/files/placeholders.ts";
import { bytesOfFile } from "../../core/files/reference.ts";
import { StetError } from "../../core/protocol/errors.ts";
import type { Message, Part } from "../../core/protocol/types.ts";
import type { ServerEvent } from "../../routes/event-stream.ts";
import type { Progress } from "./follow.ts";

/**
 * A stock page cannot fetch a stored file, so it is sent the bytes, as it would be without Stet. Messages get
 * a placeholder for each file, and the bytes take its place as an event goes out (F1).
 */
export class PageFiles {
  readonly #session: SessionCaller;
  readonly #placeholders = new Placeholders(crypto.randomUUID());
  /** The writers know an unchanged part by its identity. */
  readonly #parts = new WeakMap<Part, Part>();

  constructor(session: SessionCaller) {
    this.#session = session;
  }

  inProgress(progress: Progress): Progress {
    if (progress.type !== "reply") return progress;
    return { ...progress, message: this.inReply(progress.message) };
  }

  inReply(message: Message): Message {
    const parts = message.parts.map((part) => {
      const known = this.#parts.get(part) ?? withNestedBytes(part, this.#placeholders.base64Of);
      this.#parts.set(part, known);
      return known;
    });
    return { ...message, parts };
  }

  /** Gives a function for messages, to be called on the newest first. Files past `maxBytes` stay references. */
  within(maxBytes: number): (message: Message) => Message {
    let room = maxBytes;
    const base64Of: Base64Source = (fileId, prefix) => {
      if (bytesOfFile(fileId) > room) return undefined;
      room -= bytesOfFile(fileId);
      return this.#placeholders.base64Of(fileId, prefix);
    };
    return (message) => ({ ...message, parts: withNestedBytes(message.parts, base64Of) });
  }

  event(value: object): ServerEvent {
    const json = JSON.stringify(value);
    return this.#placeholders.areIn(json) ? { texts: this.#texts(json) } : { data: json };
  }

  async *#texts(json: string): AsyncGenerator<string, void> {
    for (const item of this.#placeholders.split(json)) {
      if (typeof item === "string") yield item;
      else yield* this.#base64(item.fileId);
    }
  }

  /** A file that has been erased since is sent as empty. */
  async *#base64(fileId: string): AsyncGenerator<string, void> {
    try {
      for await (const piece of (await this.#session.file(fileId)).body) yield toBase64(piece);
    } catch (error) {
      if (!(error instanceof StetError && error.code === "not_found")) throw error;
    }
  }
}
