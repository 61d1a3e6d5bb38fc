import { refuse } from "../core/protocol/errors.ts";
import { type JsonPiece, JsonSplitter, setField } from "../core/protocol/json-splitter.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { chunksOf, streamOf } from "../engine/byte-streams.ts";
import { isolateWork } from "../engine/heavy-work.ts";
import { systemClock, withTimeLimit } from "../system/clock.ts";

const { heavyRunBytes, lightBytes, requestWaitMs, bodyStallMs, bodyBytesPerMs } = FIXED_LIMITS;

/** JSON is held as text, parsed, and written again for the session, with up to two bytes a character. */
const JSON_COPIES = 4;

const NOT_JSON = "That is not valid JSON.";

/** A request's body, and the share of the isolate's memory that reading it takes (F4). */
export class RequestBody {
  /** What the request says of its length, which the runtime holds it to. */
  readonly length: number | undefined;
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  #reading: Promise<ReadableStreamReadResult<Uint8Array>> | undefined;
  #isOver = false;
  #release: (() => void) | undefined;

  constructor(headers: Headers, stream: ReadableStream<Uint8Array> | null) {
    const length = headers.get("Content-Length") ?? "";
    const isStated = /^\d+$/.test(length) && !headers.has("Transfer-Encoding");
    this.length = isStated ? Number(length) : undefined;
    this.#reader = (stream ?? new Blob([]).stream()).getReader();
  }

  stream(): ReadableStream<Uint8Array> {
    return streamOf(async () => {
      if (this.#isOver) throw new Error("The request is over.");
      this.#reading = this.#reader.read();
      return (await this.#reading).value ?? null;
    });
  }

  /**
   * The body as UTF-8 text, in stretches. A large one first waits for room for as much of it as may
   * be held at once, which `heldBytes` says from its first stretch.
   */
  async *texts(
    heldBytes: (start: string) => number,
  ): AsyncGenerator<{ text: string; chunk: Uint8Array }, void> {
    const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });
    const decode = (chunk?: Uint8Array): string => {
      try {
        return decoder.decode(chunk, { stream: chunk !== undefined });
      } catch {
        return refuse("invalid", "The body is not UTF-8 text. Save it as UTF-8.");
      }
    };
    let [start, bytes, dueAt] = ["", 0, Number.POSITIVE_INFINITY];
    for await (const chunk of chunksOf(this.stream(), systemClock)) {
      const text = decode(chunk);
      if (start.length < 100) start += text.slice(0, 100);
      bytes += chunk.length;
      if (!this.#release && bytes * JSON_COPIES > lightBytes) {
        const held = Math.min(this.length ?? Number.POSITIVE_INFINITY, heldBytes(start));
        const share = Math.min(held * JSON_COPIES, heavyRunBytes);
        this.#release = await isolateWork.reserve(systemClock, share, { waitMs: requestWaitMs });
        dueAt = systemClock.now() + bodyStallMs;
      }
      dueAt += chunk.length / bodyBytesPerMs;
      if (systemClock.now() > dueAt) refuse("invalid", "The body is arriving too slowly.");
      yield { text, chunk };
    }
    decode();
  }

  /** Refused without being kept if it is too large. */
  async text(maxBytes: number): Promise<string> {
    const texts: string[] = [];
    for await (const text of this.#textsWithin(maxBytes)) texts.push(text);
    return texts.join("");
  }

  /** Parsed a field or an item at a time, so that the text is never held beside its value (F4). */
  async largeJson(maxBytes: number, maxItemChars: number): Promise<unknown> {
    const splitter = new JsonSplitter(NOT_JSON);
    let whole: { value: unknown } | undefined;
    let list: unknown[] = [];
    const take = (piece: JsonPiece): void => {
      if (piece.type === "item") list.push(piece.value);
      else if (piece.type === "field") setField(whole?.value, piece.name, piece.value);
      else whole = whole ? refuse("invalid", NOT_JSON) : piece;
      if (piece.type !== "item" && Array.isArray(piece.value)) list = piece.value;
    };
    for await (const text of this.#textsWithin(maxBytes)) {
      for (const piece of splitter.write(text)) take(piece);
      if (splitter.heldChars > maxItemChars) {
        refuse("too_large", `One message is over the limit of ${maxItemChars} characters.`);
      }
    }
    for (const piece of splitter.end()) take(piece);
    return whole ? whole.value : {};
  }

  async *#textsWithin(maxBytes: number): AsyncGenerator<string, void> {
    let bytes = 0;
    const requireRoom = (size: number): void => {
      if (size > maxBytes) refuse("too_large", `The body is over the limit of ${maxBytes} bytes.`);
    };
    requireRoom(this.length ?? 0);
    for await (const { text, chunk } of this.texts(() => maxBytes)) {
      bytes += chunk.length;
      requireRoom(bytes);
      yield text;
    }
  }

  /**
   * Gives its share back. What is unread is thrown away for a while, since a client that is cut off
   * while it still sends sees a broken pipe, and not the refusal.
   */
  async close(): Promise<void> {
    this.#isOver = true;
    this.#release?.();
    const discard = async (): Promise<void> => {
      let { done = false } = (await this.#reading) ?? {};
      while (!done) ({ done } = await this.#reader.read());
    };
    await withTimeLimit(systemClock, FIXED_LIMITS.discardMs, discard(), Error).catch(() => {});
  }
}
