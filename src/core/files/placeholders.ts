import type { Base64Source } from "./nested.ts";

/**
 * Lets JSON that holds files be streamed. A short placeholder, which reads as base64, stands for each file
 * while the JSON is made, and the bytes take its place as the text goes out (F1).
 */
export class Placeholders {
  readonly #mark: string;

  /** `secret` must not be guessable, so that no user's text can pose as a placeholder. */
  constructor(secret: string) {
    this.#mark = `file${secret.replace(/[^A-Za-z0-9]/g, "")}`;
  }

  readonly base64Of: Base64Source = (fileId, prefix) =>
    `${prefix}${this.#mark}${fileId.replace("-", "/")}+`;

  areIn(text: string): boolean {
    return text.includes(this.#mark);
  }

  /** The text in order: stretches to pass on, and the files between them. */
  *split(text: string): Generator<string | { fileId: string }, void> {
    const [first = "", ...rest] = text.split(this.#mark);
    yield first;
    for (const stretch of rest) {
      const end = stretch.indexOf("+");
      yield { fileId: stretch.slice(0, end).replace("/", "-") };
      yield stretch.slice(end + 1);
    }
  }
}
