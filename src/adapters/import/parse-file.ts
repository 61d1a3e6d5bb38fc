import { refuse } from "../../core/protocol/errors.ts";

/** One JSON value, or the values of JSON Lines as an array. Reading stops after `maxLines` values. */
export function parseFile(text: string, maxLines: number): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    return parseLines(text, maxLines) ?? refuseSyntax("", error);
  }
}

/** Undefined if not even the first line is a value, in which case the file is not JSON Lines. */
function parseLines(text: string, maxLines: number): unknown[] | undefined {
  const values: unknown[] = [];
  for (const { 0: line, index } of text.matchAll(/\S[^\r\n]*/g)) {
    try {
      if (values.push(JSON.parse(line)) === maxLines) break;
    } catch (error) {
      if (values.length === 0) return undefined;
      refuseSyntax(`Line ${lineAt(text, index)}: `, error);
    }
  }
  return values.length > 0 ? values : undefined;
}

function lineAt(text: string, index: number): number {
  let line = 1;
  for (const _ of text.slice(0, index).matchAll(/\r\n?|\n/g)) line++;
  return line;
}

/** A file is too long to search by eye, so the parser's own message, with its place, is passed on. */
function refuseSyntax(place: string, error: unknown): never {
  const cause = (error as SyntaxError).message.replace(/\s+/g, " ").toWellFormed();
  return refuse(
    "invalid",
    `An import is one JSON value, or JSON Lines, in UTF-8. ${place}${cause}`,
  );
}
