import { changedFilesText, disarm } from "../context/notes.ts";
import { applyWrites, fileOf, requireWritable, type Write, writeOf } from "../memory/workspace.ts";
import { takeFilesNote } from "../memory/workspace-notes.ts";
import { ALL_FILES, listFiles, wholeFile } from "../memory/workspace-reads.ts";
import { refuse, StetError } from "../protocol/errors.ts";
import { bytesOfContent, contentOf, textOf } from "../protocol/file-content.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Report, WorkspaceAnswer } from "../protocol/reports.ts";
import { normalizeFolder, normalizePath } from "../protocol/workspace-path.ts";
import type { Change, SessionData } from "../session/change.ts";
import { openTurn } from "../session/open-turn.ts";

// What a turn's tools may do with the workspace, wherever they run.

const { workspaceCallBytes, workspaceSearchBytes } = FIXED_LIMITS;
const MATCHES = 100;
const MATCH_CHARS = 200;

/** A call's writes, or why none of them can be made. It changes nothing (V2). */
export function planWrites(
  session: SessionData,
  { status, writes: given = [] }: Report<"result">,
): { writes: Write[]; refusal?: string } {
  if (status !== "done" || given.length === 0) return { writes: [] };
  try {
    if (session.head.parent) refuse("failed_precondition", "A sub-agent has no workspace.");
    const byPath = new Map(given.map((write) => [normalizePath(write.path), write]));
    const writes = [...byPath].map(([path, write]): Write => {
      requireUnchanged(session, path);
      const isRemoval = write.text === undefined && write.base64 === undefined;
      return isRemoval ? { path, version: null } : writeOf(path, bytesOfContent(write));
    });
    requireWritable(session, writes);
    return { writes };
  } catch (error) {
    if (!(error instanceof StetError)) throw error;
    const refusal = `The tool ran, but none of its changes to files were made (${error.code}). ${disarm(error.message)}`;
    return { writes: [], refusal };
  }
}

function requireUnchanged({ head, records }: SessionData, path: string): void {
  const last = records.workspace.current(path);
  if (!last && head.workspace?.hasUnseenErasure) {
    refuse(
      "conflict",
      "A person has erased a file since this step began. List the files, and do not bring it back.",
    );
  }
  if (!last || last.id <= (head.workspace?.seenThrough ?? 0)) return;
  const who = last.by === null ? "Another tool call" : "A person";
  refuse(
    "conflict",
    `${who} has changed ${JSON.stringify(path)} since this step began. Read it again, then make your change.`,
  );
}

/** Returns the ids of the changes, or undefined if there were none. */
export function commitWrites(change: Change, writes: Write[]): number[] | undefined {
  const ids = applyWrites(change, writes, { turnId: openTurn(change).id });
  return ids.length > 0 ? ids : undefined;
}

/**
 * The writes that make an effect's changes again, or undefined if a path has changed since in some
 * other way (E7).
 */
export function writesToRedo(session: SessionData, changeIds: number[] = []): Write[] | undefined {
  const { workspace } = session.records;
  const writes: Write[] = [];
  for (const id of changeIds) {
    const { path, version = null, previous = 0 } = workspace.get(id) ?? {};
    if (!path || (version !== null && !workspace.holds(version))) return undefined;
    const present = workspace.current(path)?.version ?? null;
    if (present !== version && present !== (workspace.get(previous)?.version ?? null))
      return undefined;
    writes.push({ path, version });
  }
  try {
    requireWritable(session, writes);
    return writes;
  } catch (error) {
    if (error instanceof StetError) return undefined;
    throw error;
  }
}

/** The text to append to a tool result if people have changed files since the model was last told (V4). */
export function takeFilesText(change: Change): string | undefined {
  const note = takeFilesNote(change);
  return note && changedFilesText(note);
}

export function answerWorkspace(
  session: SessionData,
  { read, stat, list, search }: Report<"workspace">,
): WorkspaceAnswer {
  try {
    if (session.head.parent) refuse("failed_precondition", "A sub-agent has no workspace.");
    if (search) return searchFiles(session, search);
    if (stat) {
      const file = fileOf(session.records.workspace.current(normalizePath(stat.path)));
      return { files: file ? [file] : [] };
    }
    if (read) {
      const version = session.records.workspace.current(normalizePath(read.path))?.version;
      return { content: version ? contentOf(wholeFile(session, version)) : null };
    }
    const { files, hasMore } = listFiles(session, list ?? {});
    return { files, next: hasMore ? files.at(-1)?.path : undefined };
  } catch (error) {
    if (error instanceof StetError) return { error: error.toJSON() };
    throw error;
  }
}

/** The text is matched literally. A pattern from a model could take the session minutes to run. */
function searchFiles(
  session: SessionData,
  { text, caseSensitive, folder = "", after }: NonNullable<Report<"workspace">["search"]>,
): WorkspaceAnswer {
  if (text === "" || text.length > FIXED_LIMITS.reasonChars) {
    refuse("invalid", `Search for 1 to ${FIXED_LIMITS.reasonChars} characters.`);
  }
  const pattern = new RegExp(
    text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"),
    caseSensitive ? "u" : "iu",
  );
  const matches: NonNullable<WorkspaceAnswer["matches"]> = [];
  const only = fileOf(session.records.workspace.current(normalizeFolder(folder)));
  const { files } = only ? { files: [only] } : listFiles(session, { folder, after }, ALL_FILES);
  let bytesRead = 0;
  for (const file of files) {
    const { path, version, bytes } = file;
    if (bytes > workspaceCallBytes) continue;
    bytesRead += bytes;
    const content = textOf(wholeFile(session, version)) ?? "";
    const lines = pattern.test(content) ? content.split(/\r\n?|\n/) : [];
    const room = matches.length + MATCHES;
    for (const [index, line] of lines.entries()) {
      const at = matches.length < room ? line.search(pattern) : -1;
      if (at < 0) continue;
      const start = Math.max(0, at - MATCH_CHARS / 2);
      matches.push({
        path,
        line: index + 1,
        text: line.slice(start, start + MATCH_CHARS).toWellFormed(),
      });
    }
    const isFull = matches.length >= MATCHES || bytesRead >= workspaceSearchBytes;
    if (isFull && file !== files.at(-1)) return { matches, next: path };
  }
  return { matches };
}
