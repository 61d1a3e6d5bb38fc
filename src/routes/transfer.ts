import type { Hono } from "hono";
import { sha256 } from "hono/utils/crypto";
import { type Parcel, toAnswer } from "../actors/rpc.ts";
import { type ArchivePage, pagesOf } from "../core/archive.ts";
import { idSchema } from "../core/commands.ts";
import { type Answer, unwrap } from "../core/errors.ts";
import { readImport } from "../core/import/import.ts";
import { byteLength } from "../core/json.ts";
import type { Limits } from "../core/limits.ts";
import { parse } from "../core/parse.ts";
import type { User } from "../core/types.ts";
import { type Log, logOf } from "../runners/log.ts";

import { type Api, jsonText } from "./context.ts";

export function mountTransfer(app: Hono, api: Api): void {
  app.get("/sessions/:id/export", async (c) => {
    const line = api.line(c, await api.caller(c));
    const nextPiece = await line.ask((stub) => stub.stetExport(line.caller));
    return c.body(streamOf(nextPiece), 200, {
      "Content-Type": "application/json",
      "Content-Disposition": `attachment; filename="${line.sessionId}.json"`,
      "Cache-Control": "no-store",
    });
  });

  app.post("/sessions/:id/import", async (c) => {
    const owner = await api.user(c);
    const line = api.line(c, { user: owner });
    const id = parse(idSchema, c.req.header("Idempotency-Key") ?? crypto.randomUUID());
    const text = await api.text(c, api.limits.importBytes);
    const { sessionId } = line;
    const origin = `import:${id}:${await sha256(text)}`;
    const admission = { type: "import", sessionId, bytes: byteLength(text) } as const;
    const intake = { sessionId, owner, origin, admission };
    return jsonText(
      c,
      await line.text((stub) => stub.stetAdopt(intake, pager(text, owner, logOf(c.env)))),
    );
  });
}

/** A piece is read only when the client has taken the last. A fault breaks the response off. */
function streamOf(nextPiece: () => Promise<Answer<Uint8Array | null>>): ReadableStream {
  const source: UnderlyingSource<Uint8Array> = {
    async pull(controller) {
      const piece = unwrap(await nextPiece());
      if (piece) controller.enqueue(piece);
      else controller.close();
    },
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}

/** The file is read here, once the session has admitted it, so the object holds only a page. */
function pager(text: string, owner: User, log: Log): (limits: Limits) => Promise<Answer<Parcel>> {
  const newId = (): string => crypto.randomUUID();
  let pages: Generator<ArchivePage, void> | undefined;
  return (limits) =>
    toAnswer(() => {
      pages ??= pagesOf(readImport(text, { owner, limits, now: Date.now(), newId }));
      return pages.next().value ?? null;
    }, log);
}
