import { refuse } from "./errors.ts";
import { countRoundedIntegers } from "./json.ts";

/** A part of a file of JSON values. */
export type JsonPiece =
  /** A value begins. An object or a list is empty here, and the pieces that follow fill it. */
  | { type: "value"; value: unknown }
  /** A field of that object. A list is empty here too. */
  | { type: "field"; name: string; value: unknown }
  /** An item of the list that was begun last. */
  | { type: "item"; value: unknown; text: string };

const OUTSIDE_STRING = /["[\]{},]/g;
const INSIDE_STRING = /["\\]/g;

/**
 * Cuts JSON text, or JSON Lines, into its outer fields and items as it arrives, so that the whole is never
 * held. It only finds where each ends, and `JSON.parse` validates the text between.
 */
export class JsonSplitter {
  /** The brackets that are being split at their commas: at most an object, and a list in it. */
  readonly #open: string[] = [];
  /** How deep the piece that is being read is in brackets of its own. */
  #depth = 0;
  #inString = false;
  #isEscaped = false;
  /** What came before that piece: an opening bracket, a comma, or the end of a field's list. */
  #after = "";
  #held: string[] = [];
  #position = 0;
  #line = 1;
  /** The length of the piece so far. */
  heldChars = 0;
  /** How many integers so far were too large to keep all their digits. */
  roundedIntegers = 0;
  readonly #expected: string;

  /** `expected` begins each refusal. */
  constructor(expected: string) {
    this.#expected = expected;
  }

  *write(text: string): Generator<JsonPiece, void> {
    let start = 0;
    for (let at = this.#nextMark(text, 0); at >= 0; at = this.#nextMark(text, at + 1)) {
      const mark = text.charAt(at);
      const opens = mark === "{" || mark === "[";
      const splits = this.#open.length === 0 || (mark === "[" && this.#open.at(-1) === "{");
      if (opens && (this.#depth > 0 || !splits)) this.#depth++;
      else if (this.#depth > 0) this.#depth -= mark === "," ? 0 : 1;
      else {
        this.#held.push(text.slice(start, at));
        start = at + 1;
        yield* this.#cut(mark);
      }
    }
    this.#held.push(text.slice(start));
    this.heldChars += text.length - start;
  }

  *end(): Generator<JsonPiece, void> {
    if (this.#open.length > 0) this.#refuse(this.#held.join(""), "The file ends too early.");
    yield* this.#cut("");
  }

  /** The place of the next bracket or comma that is not in a string, or -1. */
  #nextMark(text: string, from: number): number {
    for (let at = from; at < text.length; at++) {
      if (this.#isEscaped) {
        this.#isEscaped = false;
        continue;
      }
      const pattern = this.#inString ? INSIDE_STRING : OUTSIDE_STRING;
      pattern.lastIndex = at;
      if (!pattern.test(text)) break;
      at = pattern.lastIndex - 1;
      if (text[at] === "\\") this.#isEscaped = true;
      else if (text[at] === '"') this.#inString = !this.#inString;
      else return at;
    }
    return -1;
  }

  *#cut(mark: string): Generator<JsonPiece, void> {
    const text = this.#held.join("");
    [this.#held, this.heldChars] = [[], 0];
    const within = this.#open.at(-1);
    const piece = this.#pieceOf(text, mark);
    const closes = mark === "}" || mark === "]";
    if (closes ? within !== (mark === "}" ? "{" : "[") : mark === "," && !within) {
      this.#refuse(text, `Unexpected ${mark} at position ${this.#position + text.length}.`);
    }
    if (closes) this.#open.pop();
    else if (mark !== ",") this.#open.push(mark);
    this.#after = mark;
    this.#position += text.length + 1;
    this.#line += linesIn(text);
    if (piece) yield piece;
    if (!within && mark) yield { type: "value", value: mark === "{" ? {} : [] };
  }

  #pieceOf(text: string, mark: string): JsonPiece | undefined {
    const within = this.#open.at(-1);
    const isBlank = !/[^ \t\r\n]/.test(text);
    if (!within) return isBlank ? undefined : { type: "value", value: this.#parse(text) };
    if (this.#after === "]") {
      if (!isBlank || mark === "[") this.#refuse(text, "Expected a comma after the list.");
      return undefined;
    }
    if (isBlank && this.#after === within && mark !== "," && mark !== "[") return undefined;
    if (within === "[") return { type: "item", value: this.#parse(text), text };
    const field = this.#parse(text, "{", mark === "[" ? "[]}" : "}") as object;
    const [name, value] = Object.entries(field)[0] ?? this.#refuse(text, "Expected a field.");
    return { type: "field", name, value };
  }

  /** A file is too long to search by eye, so the parser's own message, with its place, is passed on. */
  #parse(text: string, before = "", after = ""): unknown {
    try {
      const value: unknown = JSON.parse(before + text + after);
      this.roundedIntegers += countRoundedIntegers(text);
      return value;
    } catch (error) {
      const start = this.#position - before.length;
      const cause = (error as SyntaxError).message.replace(/\s+/g, " ").toWellFormed();
      const [place, at] = / at position (\d+).*/.exec(cause) ?? [];
      if (!place) return this.#refuse(text, cause);
      const words = cause.replace(place, ` at position ${start + Number(at)}`);
      return this.#refuse(text, words, Number(at) - before.length);
    }
  }

  #refuse(text: string, cause: string, at = text.search(/\S|$/)): never {
    const line = this.#line + linesIn(text.slice(0, at));
    return refuse("invalid", `${this.#expected} Line ${line}: ${cause}`);
  }
}

/** An assignment would take `__proto__` for the prototype. */
export function setField(object: unknown, name: string, value: unknown): void {
  const open = { enumerable: true, writable: true, configurable: true };
  Object.defineProperty(object, name, { value, ...open });
}

function linesIn(text: string): number {
  let lines = 0;
  for (const _ of text.matchAll(/\r\n?|\n/g)) lines++;
  return lines;
}
