import type { Answer } from "../core/protocol/errors.ts";
import { unwrap } from "../core/protocol/errors.ts";
import type { Api } from "./api.ts";

export function addExportRoute(api: Api): void {
  const description = {
    route: "GET /sessions/:id/export",
    name: "export",
    summary: "Export a session",
    gives: { json: "A file that import takes" },
  };
  api.add(description, async (c) => {
    const session = api.session(c, await api.caller(c));
    const nextPiece = await session.ask((stub) => stub.stetExport(session.caller));
    return c.body(streamOf(nextPiece), 200, {
      "Content-Type": "application/json",
      "Content-Disposition": `attachment; filename="${session.sessionId}.json"`,
      "Cache-Control": "no-store",
    });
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
