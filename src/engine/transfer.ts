import {
  abandonArchive,
  beginArchive,
  emptyTotals,
  finishArchive,
  forkItems,
} from "../core/archive/archive.ts";
import { exportTexts } from "../core/archive/export.ts";
import { type ArchiveEnd, type ArchivePage, pagesOf } from "../core/archive/items.ts";
import { outsideExportTexts } from "../core/archive/outside-export.ts";
import { storeRecords } from "../core/archive/record-kinds.ts";
import { exportSourceOf } from "../core/archive/sources.ts";
import type { Applied, CommandRequest } from "../core/commands/apply.ts";
import type { Command } from "../core/commands/table.ts";
import { refuse, StetError } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { User, View } from "../core/protocol/types.ts";
import { type Access, authorize, type Caller, creatorRole } from "../core/session/access.ts";
import { outsiderOf } from "../core/view/outside.ts";
import { viewOf } from "../core/view/read.ts";
import type { EngineAccess } from "./engine-access.ts";
import type { ArchiveSource } from "./platform.ts";

const EXPORT_PIECE_CHARS = FIXED_LIMITS.pageBytes / 16;

export type ForkRequest = CommandRequest & { command: Command<"fork">; caller: { user: User } };

/** Runs outside the queue: a snapshot's memory never changes, so this session can go on (S6). */
export async function fork(
  engine: EngineAccess,
  request: ForkRequest,
  applied: Applied<{ sessionId: string }>,
): Promise<View> {
  const { path, platform } = engine;
  const { id, caller, command } = request;
  const { log, erasedSeq } = path.session.head;
  const pages = pagesOf(forkItems(path.session, command.snapshotId));
  try {
    return await platform.fillSession({
      sessionId: applied.answer.sessionId,
      owner: caller.user,
      origin: `fork:${log}:${command.snapshotId}`,
      async nextPage() {
        authorize(path.session, caller, "owner");
        const { value } = await pages.next();
        requireNoErasure(engine, erasedSeq);
        return value ?? null;
      },
    });
  } catch (error) {
    if (path.session.head.erasedSeq !== erasedSeq && path.session.head.life === "live") {
      return fork(engine, request, applied);
    }
    // The other session refused, so the command's id is freed for a new try. A repeat keeps its id: it is
    // refused once its fork has been deleted, and the next repeat must not then make another fork (L3).
    const isRefused = error instanceof StetError && error.code === "conflict";
    if (isRefused && !applied.isRepeat && path.session.head.life === "live") {
      path.commit((change) => change.records.commands.delete(id));
    }
    throw error;
  }
}

/** A copy that read across an erasure would hold a message without its files, or its summary (D1). */
function requireNoErasure({ path }: EngineAccess, erasedSeq: number | undefined): void {
  if (path.session.head.erasedSeq === erasedSeq) return;
  refuse("conflict", "A message was erased while the session was being copied. Try again.");
}

/** Makes this session out of a fork or an import, unless an earlier try has done so. */
export function fillSession(engine: EngineAccess, source: ArchiveSource): Promise<View> {
  const { owner, bytes } = source;
  const { path } = engine;
  return engine.enterInOrder(async () => {
    const { life, origin: earlier, members } = path.session.head;
    if (life === "absent") {
      if (creatorRole(path.session.settings, owner) === "customer") {
        refuse("forbidden", "A customer may not import a session.");
      }
      if (bytes !== undefined) await admitImport(engine, source, bytes);
      await storePages(engine, source);
    } else if (members[0]?.userId !== owner.id || !(await isRetry(engine, source, earlier))) {
      refuse("conflict", "That session id is taken.");
    }
    return viewOf(path.session, { user: owner });
  });
}

function admitImport(engine: EngineAccess, { owner, sessionId }: ArchiveSource, bytes: number) {
  return engine.admit(owner, { type: "import", sessionId, bytes });
}

async function nextPage({ path }: EngineAccess, source: ArchiveSource): Promise<ArchivePage> {
  const page = await source.nextPage(path.session.settings.limits);
  return page ?? refuse("invalid", "The archive has no end.");
}

function originOf({ origin }: ArchiveSource, { digest }: ArchiveEnd): string {
  return digest === undefined ? origin : `${origin}:${digest}`;
}

/**
 * Whether this is a retry of what filled the session. An import is identified by its file's hash, so the file
 * is read to its end.
 */
async function isRetry(engine: EngineAccess, source: ArchiveSource, earlier: string | null) {
  if (!earlier?.startsWith(`${source.origin}:`)) return earlier === source.origin;
  for (;;) {
    const last = (await nextPage(engine, source)).at(-1);
    if (last?.kind === "end") return earlier === originOf(source, last);
  }
}

/** Stores each page in a transaction of its own. The session exists only from the last commit. */
async function storePages(engine: EngineAccess, source: ArchiveSource): Promise<void> {
  const { path } = engine;
  const totals = emptyTotals();
  let hasBegun = false;
  try {
    while (path.session.head.life === "absent") {
      const page = await nextPage(engine, source);
      for (const item of page)
        if (item.kind === "charge") await admitImport(engine, source, item.bytes);
      // Storage is made only now, so a small import that is refused leaves none.
      if (!hasBegun) path.commit(beginArchive);
      hasBegun = true;
      path.commit((change) => {
        storeRecords(
          change.records,
          page.filter((item) => "value" in item),
          totals,
        );
        const end = page.at(-1);
        if (end?.kind !== "end") return;
        finishArchive(change, { ...source, origin: originOf(source, end) }, end, totals);
      });
    }
  } catch (error) {
    if (hasBegun) path.commit(abandonArchive);
    throw error;
  }
}

/** Returns a function that gives the export's JSON piece by piece, and then null. */
export function startExport(engine: EngineAccess, caller: Caller): () => Uint8Array | null {
  const { path } = engine;
  const check = (): Access => authorize(path.session, caller, "owner", ["customer"]);
  const outsider = outsiderOf(path.session, engine.enter(check).kind);
  const source = path.commit(exportSourceOf);
  const texts = outsider ? outsideExportTexts(source, outsider) : exportTexts(source);
  return () => {
    check();
    requireNoErasure(engine, source.head.erasedSeq);
    let piece = "";
    while (piece.length < EXPORT_PIECE_CHARS) {
      const { done, value } = texts.next();
      if (done) break;
      piece += value;
    }
    return piece ? new TextEncoder().encode(piece) : null;
  };
}
