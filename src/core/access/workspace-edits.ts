import { mayReadFile } from "../files/readable.ts";
import { bytesOfFile, fileIdOf } from "../files/reference.ts";
import {
  applyWrites,
  requireWritable,
  setCurrent,
  type Write,
  writeOf,
} from "../memory/workspace.ts";
import { keepOnly, linksOf, neededVersions } from "../memory/workspace-pruning.ts";
import { missing, refuse } from "../protocol/errors.ts";
import { bytesOfContent } from "../protocol/file-content.ts";
import type { Empty } from "../protocol/types.ts";
import { normalizePath } from "../protocol/workspace-path.ts";
import type { Actor } from "../session/access.ts";
import type { Change } from "../session/change.ts";
import { totalsOf } from "../session/workspace.ts";
import { fileItem, receiptId } from "../view/receipts.ts";
import { finishErasure } from "./erasure.ts";

// What people do to the workspace. None of it starts a turn, or waits for one (V4).

interface Target {
  path: string;
  /** The version that the file must have. `*` is any version, and null is no file. */
  ifVersion?: string | null;
}

interface Content {
  text?: string;
  base64?: string;
  url?: string;
}

export function writeFile(
  change: Change,
  body: Target & Content,
  actor: Actor,
): { version: string } {
  const { text, base64, url } = body;
  if ([text, base64, url].filter((given) => given !== undefined).length !== 1) {
    refuse("invalid", "Give one of text, base64 and url.");
  }
  const path = checkedPath(change, body);
  const write =
    url === undefined ? writeOf(path, bytesOfContent(body)) : { path, version: fileIdOf(url) };
  const { version } = write;
  if (
    version === null ||
    (url !== undefined && !mayReadFile(change, { user: actor.user }, version))
  ) {
    refuse("failed_precondition", "This session does not hold that file. Upload it first.");
  }
  const { fileBytes } = change.settings.limits;
  if (bytesOfFile(version) > fileBytes)
    refuse("too_large", `The file is over the limit of ${fileBytes} bytes.`);
  commit(change, write, actor);
  return { version };
}

export function removeFile(
  change: Change,
  body: Target & { erase?: boolean },
  actor: Actor,
): Empty {
  const path = checkedPath(change, body);
  if (body.erase) erasePath(change, path);
  else if (change.records.workspace.current(path)?.version)
    commit(change, { path, version: null }, actor);
  else missing("file");
  return {};
}

function checkedPath({ records }: Change, { path: given, ifVersion }: Target): string {
  const path = normalizePath(given);
  const version = records.workspace.current(path)?.version ?? null;
  const isFresh = ifVersion === "*" ? version !== null : ifVersion === version;
  if (ifVersion !== undefined && !isFresh)
    refuse("conflict", "The file has changed since that version.");
  return path;
}

function commit(change: Change, write: Write, { user, id }: Actor): void {
  requireWritable(change, [write]);
  applyWrites(change, [write], { by: user.id, commandId: id });
  change.head.updatedAt = change.now;
}

/** Removes a path from every version of the workspace, and from the receipts and notes that name it (V6). */
function erasePath(change: Change, path: string): void {
  const { head, records } = change;
  const from = records.workspace.current(path);
  const erased = records.workspace.erase(path);
  if (erased.length === 0) missing("file");
  setCurrent(change, { path, from, to: undefined });
  for (const { version, commandId } of erased) {
    if (version !== null) records.files.release(version);
    // A command's fingerprint and its answer are hashes, from which a short text could be guessed.
    const command = commandId === null ? undefined : records.commands.get(commandId);
    if (commandId === null || !command) continue;
    records.commands.delete(commandId);
    records.commands.add(commandId, { userId: command.userId, fingerprint: "", result: null });
  }
  keepOnly(change, neededVersions(linksOf(change)));

  for (const position of records.entries.notes()) {
    const entry = records.entries.get(position);
    if (entry.note?.kind !== "files" || !entry.note.paths.includes(path)) continue;
    entry.note.paths = entry.note.paths.filter((other) => other !== path);
    records.entries.rewrite(entry);
  }
  const itemId = fileItem({ path, change: "removed" }).id;
  for (let number = head.counts.reverts; number > 0; number--) {
    const receipt = records.receipts.get(receiptId(number));
    const items = receipt?.items.filter(({ id }) => id !== itemId) ?? [];
    if (receipt && items.length < receipt.items.length) records.receipts.put({ ...receipt, items });
  }

  totalsOf(head).revision++;
  totalsOf(head).hasUnseenErasure = true;
  finishErasure(change);
  change.logLines.push({ event: "erased", versions: erased.length });
}
