import { addJob, removeJob } from "../jobs/jobs.ts";
import { refuse } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { User } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { InlineFiles } from "./inline.ts";
import { mayReadFile, uploaderOf } from "./readable.ts";
import { fileIdsIn } from "./reference.ts";

const SWEEP_JOB = "sweep-files";

/** Runs `take`, which moves inline files to the store. Any that ends up unused is swept (F1). */
export function storingFiles<T>(change: Change, take: (inline: InlineFiles) => T): T {
  const inline = new InlineFiles(change.records);
  const taken = take(inline);
  if (inline.bytes > 0) expectSweep(change);
  return taken;
}

/** For what a person sends. */
export function acceptFiles<T>(change: Change, value: T, user: User): T {
  requireReadable(change, value, user);
  return storingFiles(change, (inline) => inline.from(value));
}

/** Whoever refers to a file will be shown it, so they must be able to read it already (F3). */
export function requireReadable(change: Change, value: unknown, user: User): void {
  for (const id of fileIdsIn(value)) {
    if (mayReadFile(change, { user }, id)) continue;
    refuse("failed_precondition", "This session does not hold that file. Upload it again.");
  }
}

/** Keeps a file that no message may use yet, for a day. */
export function holdFile(change: Change, fileId: string, userId: string): void {
  change.records.files.hold(fileId, uploaderOf(userId), change.now + FIXED_LIMITS.unusedFileMs);
  expectSweep(change);
}

function expectSweep(change: Change, dueAt = change.now + FIXED_LIMITS.unusedFileMs): void {
  if (!change.records.jobs.get(SWEEP_JOB)) addJob(change, SWEEP_JOB, { kind: SWEEP_JOB }, dueAt);
}

/**
 * Removes each file, complete or not, that nothing refers to. The draft is not a record, so it is checked
 * separately (F3).
 */
export function sweepFiles(change: Change): void {
  const { records, draft, now } = change;
  if (change.head.life !== "live") return;
  removeJob(change, SWEEP_JOB);
  const nextExpiry = records.files.endHolds(now);
  const unheld = records.files.unheld();
  const drafted = new Set(unheld.length > 0 ? fileIdsIn(draft) : []);
  for (const id of unheld) if (!drafted.has(id)) records.files.delete(id);
  if (nextExpiry !== null) expectSweep(change, nextExpiry);
  else if (drafted.size > 0) expectSweep(change);
}
