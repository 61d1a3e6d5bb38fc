import { unwrap } from "../core/protocol/errors.ts";
import { streamOf } from "../engine/byte-streams.ts";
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
    const body = streamOf(async () => unwrap(await nextPiece()));
    return c.body(body, 200, {
      "Content-Type": "application/json",
      "Content-Disposition": `attachment; filename="${session.sessionId}.json"`,
      "Cache-Control": "no-store",
    });
  });
}
