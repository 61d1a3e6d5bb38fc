/** Builds plain text of a limited length. A table's row is a line, with tabs between its cells. */
export class TextWriter {
  readonly #pieces: string[] = [];
  /** Separators wait here until text follows, so empty paragraphs, rows and last cells add nothing. */
  #gap = "";
  #label = "";
  #room: number;

  constructor(maxChars: number) {
    this.#room = maxChars;
  }

  get isFull(): boolean {
    return this.#room < 0;
  }

  /** A place in the text, for `since`. */
  get mark(): number {
    return this.#pieces.length;
  }

  write(text: string): void {
    if (text === "" || this.isFull) return;
    const piece = this.#gap + this.#label + text;
    this.#pieces.push(piece.slice(0, this.#room));
    this.#room -= piece.length;
    [this.#gap, this.#label] = ["", ""];
  }

  /** Writes straight after the last text, and forgets any separator that waits. */
  append(text: string): void {
    this.#gap = "";
    this.write(text);
  }

  since(mark: number): string {
    return this.#pieces.slice(mark).join("");
  }

  /** Starts a line, and forgets any other separator that waits. */
  line(start = ""): void {
    this.#gap = `\n${start}`;
  }

  /** Names the text that follows, if any does. */
  label(name: string): void {
    [this.#gap, this.#label] = ["\n", `[${name}] `];
  }

  space(): void {
    this.#gap ||= " ";
  }

  /** No sheet is wider than 16,384 columns. */
  endCells(count = 1): void {
    if (this.#gap.length > 2 ** 14) return;
    this.#gap = (this.#gap === " " ? "" : this.#gap) + "\t".repeat(Math.min(count, 2 ** 14));
  }

  heading(title: string): void {
    [this.#gap, this.#label] = ["\n\n", ""];
    this.write(`# ${title}`);
    this.line();
  }

  /** Says in the text that something was not read. */
  cut(what: string): void {
    this.line();
    this.write(`[The rest of ${what} is left out, because it is too long.]`);
  }

  toString(): string {
    const text = this.since(0).replace(/^\n+/, "").toWellFormed();
    return this.isFull
      ? `${text}\n[The rest of the file is left out, because it is too long.]`
      : text;
  }
}
