import { type Tool, zodSchema } from "ai";
import * as z from "zod";
import { disarm, rearm } from "../core/context/notes.ts";
import { refuse, StetError } from "../core/protocol/errors.ts";
import { comparePaths } from "../core/protocol/workspace.ts";
import { type CallWorkspace, PURE } from "./turn.ts";

const READ_LINES = 2_000;
const READ_CHARS = 50_000;
const LISTED_FILES = 200;

const path = z.string().describe("The file's path in the workspace, such as notes/plan.md");
const line = z.int().min(1).optional();
const after = z.string().optional().describe("Go on after this path");

const INPUTS = {
  read_file: z.object({
    path,
    startLine: line.describe("The first line to read. Lines count from 1."),
    endLine: line.describe("The last line to read"),
    startColumn: line.describe("Where to start in the first line, if it is very long"),
  }),
  write_file: z.object({ path, content: z.string() }),
  edit_file: z.object({
    path,
    oldText: z.string().min(1).describe("The text to replace, exactly as the file has it"),
    newText: z.string(),
    replaceAll: z.boolean().optional().describe("Replace every occurrence"),
  }),
  list_files: z.object({ path: z.string().optional().describe("List only this folder"), after }),
  search_files: z.object({
    query: z.string().min(1).describe("Plain text within one line. It is not a pattern."),
    path: z.string().optional().describe("Search only this folder or file"),
    caseSensitive: z.boolean().optional(),
    after,
  }),
  delete_file: z.object({ path }),
};

type Name = keyof typeof INPUTS;
type Input<N extends Name> = z.infer<(typeof INPUTS)[N]>;

export type WorkspaceTools = { [N in Name]: Tool<Input<N>, string> };

interface Definition<N extends Name> {
  description: string;
  run(workspace: CallWorkspace, input: Input<N>): Promise<string>;
}

const TOOLS: { [N in Name]: Definition<N> } = {
  read_file: {
    description: `Read a text file of the workspace. One call gives at most ${READ_LINES} lines.`,
    run: async (workspace, input) => excerpt(await textAt(workspace, input.path), input),
  },
  write_file: {
    description:
      "Create a file in the workspace, or replace all of one. Use edit_file for a small change.",
    async run(workspace, { path, content }) {
      workspace.write(path, content);
      return `Wrote ${path}.`;
    },
  },
  edit_file: {
    description:
      "Replace some text in a file. oldText must occur exactly once, unless replaceAll is set. " +
      "Change a file only once in each step.",
    async run(workspace, input) {
      const before = await textAt(workspace, input.path);
      const { text, count } = edited(before, input) ?? editedAsShown(before, input);
      workspace.write(input.path, text);
      return `Made ${count} ${count === 1 ? "replacement" : "replacements"} in ${input.path}.`;
    },
  },
  list_files: {
    description: "List the workspace's files, at any depth, with their sizes.",
    async run(workspace, { path, after = "" }) {
      const files = (await workspace.list(path)).filter(
        (file) => comparePaths(file.path, after) > 0,
      );
      const shown = files.slice(0, LISTED_FILES);
      const lines = shown.map((file) => `${file.path} (${file.bytes} bytes)`);
      if (files.length > shown.length)
        lines.push(goOn(`${files.length - shown.length} more files`, shown.at(-1)?.path));
      return lines.join("\n") || "There are no files.";
    },
  },
  search_files: {
    description:
      "Find the lines of the workspace's text files that hold some text. It gives at most 100 for each file.",
    async run(workspace, { query, path: folder, ...options }) {
      const { matches, next } = await workspace.search(query, { folder, ...options });
      const lines = matches.map(({ path, line, text }) => `${path}:${line}: ${text}`);
      if (next !== undefined) lines.push(goOn("More files are not searched yet", next));
      return lines.join("\n") || "No line holds that text.";
    },
  },
  delete_file: {
    description: "Remove a file from the workspace.",
    async run(workspace, { path }) {
      if (!(await workspace.stat(path))) throw noSuchFile(path);
      workspace.remove(path);
      return `Removed ${path}.`;
    },
  },
};

/** Made once, so that no turn converts them to JSON Schema again. */
const SCHEMAS = new Map(
  Object.entries(INPUTS).map(([name, input]) => [name, zodSchema(input as z.ZodType)]),
);

/** Tools that read, write, edit, list, search and delete the session's files. Give them to `turn.tools`. */
export function workspaceTools(turn: {
  call(options: { toolCallId: string }): { workspace: CallWorkspace };
}): WorkspaceTools {
  const tools = Object.entries(TOOLS).map(([name, { description, run }]) => [
    name,
    {
      [PURE]: true,
      description,
      inputSchema: SCHEMAS.get(name),
      execute: (input: object, options: { toolCallId: string }) =>
        withEscapes(input, (raw) => run(turn.call(options).workspace, raw as never)),
    },
  ]);
  return Object.fromEntries(tools);
}

/**
 * A file's text or name must not pass for a note from the session (M6). So what the model reads is escaped, and
 * what it gives back is unescaped.
 */
async function withEscapes(input: object, run: (raw: object) => Promise<string>): Promise<string> {
  const fields = Object.entries(input).map(([name, value]) => [
    name,
    typeof value === "string" ? rearm(value) : value,
  ]);
  try {
    return disarm(await run(Object.fromEntries(fields)));
  } catch (error) {
    if (error instanceof StetError) error.message = disarm(error.message);
    throw error;
  }
}

async function textAt(workspace: CallWorkspace, path: string): Promise<string> {
  const text = await workspace.read(path);
  if (text === null) throw noSuchFile(path);
  return text;
}

function noSuchFile(path: string): StetError {
  return new StetError("not_found", `There is no file ${JSON.stringify(path)}.`);
}

function goOn(what: string, after: string | undefined): string {
  return `[${what}. Call again with after: ${JSON.stringify(after)}.]`;
}

/** The lines that were asked for, with their own line ends. If that is not all, a last line says so. */
function excerpt(
  text: string,
  { startLine = 1, endLine = Infinity, startColumn = 1 }: Input<"read_file">,
): string {
  const lines = text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
  if (lines.length === 0) return "[The file is empty.]";
  if (startLine > Math.min(lines.length, endLine)) {
    throw new StetError("invalid", `That range holds no line. The file has ${lines.length}.`);
  }
  const wanted = lines.slice(startLine - 1, Math.min(endLine, startLine - 1 + READ_LINES));
  let shown = (wanted[0] ?? "").slice(startColumn - 1);
  if (shown.length > READ_CHARS) {
    const next = `startLine: ${startLine}, startColumn: ${startColumn + READ_CHARS}`;
    return `${shown.slice(0, READ_CHARS).toWellFormed()}\n[This line goes on. Call again with ${next}.]`;
  }
  let last = startLine;
  for (const line of wanted.slice(1)) {
    if (shown.length + line.length > READ_CHARS) break;
    shown += line;
    last++;
  }
  if (startLine === 1 && last === lines.length) return shown;
  return `${shown}\n[These are lines ${startLine} to ${last} of ${lines.length}.]`;
}

interface Edited {
  text: string;
  count: number;
}

/** An `oldText` that begins or ends inside an escaped marker is found only in the text as the model was shown it. */
function editedAsShown(text: string, input: Input<"edit_file">): Edited {
  const [oldText, newText] = [disarm(input.oldText), disarm(input.newText)];
  const shown =
    edited(disarm(text), { ...input, oldText, newText }) ??
    refuse(
      "not_found",
      `oldText was not found in ${JSON.stringify(input.path)}. Read the file, and copy the text exactly.`,
    );
  return { ...shown, text: rearm(shown.text) };
}

/**
 * Undefined if the text lacks `oldText`. A model writes LF. In a file whose lines end in CRLF, its text is
 * matched and written with CRLF.
 */
function edited(
  text: string,
  { path, replaceAll, ...given }: Input<"edit_file">,
): Edited | undefined {
  const withCrlf = (part: string): string => part.replace(/\r?\n/g, "\r\n");
  const isCrlf =
    text.includes("\r\n") && (!/(?<!\r)\n/.test(text) || !text.includes(given.oldText));
  const oldText = isCrlf ? withCrlf(given.oldText) : given.oldText;
  const parts = text.split(oldText);
  if (parts.length === 1) return undefined;
  if (!replaceAll && text.indexOf(oldText) !== text.lastIndexOf(oldText)) {
    throw new StetError(
      "conflict",
      `oldText occurs more than once in ${JSON.stringify(path)}. Include more of the text around it, or set replaceAll.`,
    );
  }
  return {
    text: parts.join(isCrlf ? withCrlf(given.newText) : given.newText),
    count: parts.length - 1,
  };
}
