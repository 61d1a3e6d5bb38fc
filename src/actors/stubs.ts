import type { Answer } from "../core/protocol/errors.ts";
import { FIXED_LIMITS, type Limits } from "../core/protocol/limits.ts";
import type { Caller } from "../core/session/access.ts";
import type { ListOwner } from "../core/session/jobs.ts";
import type { StoredFile, UploadDetails } from "../engine/files.ts";
import type { Namespace } from "../engine/options.ts";
import type { ArchiveSource } from "../engine/platform.ts";
import type { DownloadRequest } from "../engine/workspace.ts";
import type { RpcText } from "./rpc.ts";

/** A session's RPC, which is private to Stet: use `sessionHandle`. */
export interface SessionRpc {
  stetCommand(sessionId: string, caller: Caller, command: RpcText): Promise<Answer<RpcText>>;
  stetQuery(caller: Caller, query: string): Promise<Answer<RpcText>>;
  stetTicket(caller: Caller): Promise<Answer<RpcText>>;
  stetReport(token: string, report: RpcText): Promise<Answer<RpcText>>;
  stetTell(message: RpcText): Promise<Answer<RpcText>>;
  stetFill(
    source: Omit<ArchiveSource, "nextPage">,
    nextPage: (limits: Limits) => Promise<Answer<RpcText>>,
  ): Promise<Answer<RpcText>>;
  stetExport(caller: Caller): Promise<Answer<NextPiece>>;
  stetUpload(
    caller: Caller,
    details: UploadDetails,
    body: ReadableStream<Uint8Array>,
  ): Promise<Answer<StoredFile>>;
  stetDownload(
    caller: Caller,
    request: DownloadRequest,
  ): Promise<Answer<{ mediaType: string; version?: string; nextPiece: NextPiece }>>;
  stetFile(
    caller: Caller,
    fileId: string,
  ): Promise<Answer<{ mediaType: string; nextPiece: NextPiece }>>;
}

/** Gives some bytes piece by piece, and then null. */
export type NextPiece = () => Promise<Answer<Uint8Array | null>>;

export type SessionStub = SessionRpc & Pick<Fetcher, "fetch">;

export function stubOf(sessions: Namespace, sessionId: string): SessionStub {
  return sessions.getByName(sessionId) as SessionStub;
}

/** A team's name is longer than any user's id can be, so that no user can have a team's list. */
export function directoryName(owner: ListOwner): string {
  return owner.team === undefined
    ? owner.userId
    : "team".padEnd(FIXED_LIMITS.userIdChars + 1, ":") + owner.team;
}
