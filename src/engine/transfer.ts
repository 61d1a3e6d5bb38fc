import { emptyTotals, finishArchive, forkItems } from "../core/archive/archive.ts";
import { exportTexts } from "../core/archive/export.ts";
import type { ArchivePage } from "../core/archive/items.ts";
import { pagesOf } from "../core/archive/items.ts";
import { outsideExportTexts } from "../core/archive/outside-export.ts";
import { storeRecord } from "../core/archive/record-kinds.ts";
import { exportSourceOf } from "../core/archive/sources.ts";
import type { CommandRequest } from "../core/commands/apply.ts";
import type { Command } from "../core/commands/table.ts";
import { refuse, StetError } from "../core/protocol/errors.ts";
import type { Limits } from "../core/protocol/limits.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { User, View } from "../core/protocol/types.ts";
import type { Access, Caller } from "../core/session/access.ts";
import { authorize, creatorRole } from "../core/session/access.ts";
import { outsiderOf } from "../core/view/outside.ts";
import { viewOf } from "../core/view/read.ts";
import type { CommitPath } from "./commit-path.ts";
import type { Engine } from "./engine.ts";
import type { Admission } from "./options.ts";

const EXPORT_PIECE_CHARS = FIXED_LIMITS.pageBytes / 16;

/** What fills a new session. `origin` names the source, so that a retry is known as one. */
export interface ArchiveSource {
  sessionId: string;
  owner: User;
  origin: string;
  /** What to ask `admit` about. A fork has been admitted by its parent. */
  admission?: Admission;
  /** Gives null after the last page. An import is held to the new session's own `limits`. */
  nextPage(limits: Limits): Promise<ArchivePage | null>;
}

export type ForkRequest = CommandRequest & { command: Command<"fork">; caller: { user: User } };

/** S6. Runs outside the queue: a snapshot's memory never changes, so this session can go on. */
export async function fork(
  { path, platform }: Engine,
  { id, caller, command }: ForkRequest,
  { sessionId }: { sessionId: string },
): Promise<View> {
  const pages = pagesOf(forkItems(path.session, command.snapshotId));
  try {
    return await platform.fillSession({
      sessionId,
      owner: caller.user,
      origin: `fork:${path.session.head.log}:${command.snapshotId}`,
      async nextPage() {
        authorize(path.session, caller, "owner");
        return pages.next().value ?? null;
      },
    });
  } catch (error) {
    // L3. The other session refused, and a refusal is not remembered.
    if (error instanceof StetError && error.code === "conflict") {
      path.commit((change) => change.records.commands.delete(id));
    }
    throw error;
  }
}

/** Makes this session out of a fork or an import, unless an earlier try has done so. */
export function fillSession(engine: Engine, source: ArchiveSource): Promise<View> {
  const { owner, origin, admission } = source;
  const { path } = engine;
  return engine.enterInOrder(async () => {
    const { life, origin: earlier, members } = path.session.head;
    if (life === "absent") {
      if (creatorRole(path.session.settings, owner) === "customer") {
        refuse("forbidden", "A customer may not import a session.");
      }
      if (admission) await engine.admit(owner, admission);
      await storePages(path, source);
    } else if (earlier !== origin || members[0]?.userId !== owner.id) {
      refuse("conflict", "That session id is taken.");
    }
    return viewOf(path.session, { user: owner });
  });
}

/** Stores each page in a transaction of its own. The session exists only from the last commit. */
async function storePages(path: CommitPath, source: ArchiveSource): Promise<void> {
  const next = async (): Promise<ArchivePage> =>
    (await source.nextPage(path.session.settings.limits)) ??
    refuse("invalid", "The archive has no end.");
  const clear = (): void => path.commit((change) => change.records.clear());
  // An import is checked whole before its first page, so one that is refused creates no storage.
  let page = await next();
  clear();
  const totals = emptyTotals();
  try {
    for (; ; page = await next()) {
      path.commit((change) => {
        for (const item of page) {
          if (item.kind === "end") finishArchive(change, source, item, totals);
          else storeRecord(change.records, item, totals);
        }
      });
      if (path.session.head.life === "live") return;
    }
  } catch (error) {
    if (path.session.head.life === "absent") clear();
    throw error;
  }
}

/** Returns a function that gives the export's JSON piece by piece, and then null. */
export function startExport(engine: Engine, caller: Caller): () => Uint8Array | null {
  const { path } = engine;
  const check = (): Access => authorize(path.session, caller, "owner", ["customer"]);
  const outsider = outsiderOf(path.session, engine.enter(check).kind);
  const source = path.commit(exportSourceOf);
  const texts = outsider ? outsideExportTexts(source, outsider) : exportTexts(source);
  return () => {
    check();
    let piece = "";
    while (piece.length < EXPORT_PIECE_CHARS) {
      const { done, value } = texts.next();
      if (done) break;
      piece += value;
    }
    return piece ? new TextEncoder().encode(piece) : null;
  };
}
