import { ExportReader } from "../../../src/core/archive/from-export.ts";
import { pagesOf } from "../../../src/core/archive/items.ts";
import { fillSession, startExport } from "../../../src/engine/transfer.ts";
import type { Json } from "../../support/json.ts";

const owner = { id: "ann" };

export function exportOf(world: Json, sessionId: string): Promise<Json> {
  return world.objectOf(sessionId).enter((engine: Json) => {
    const next = startExport(engine, { user: owner });
    const pieces: Uint8Array[] = [];
    for (let piece = next(); piece; piece = next()) pieces.push(piece);
    return JSON.parse(Buffer.concat(pieces).toString());
  });
}

export function importAs(world: Json, sessionId: string, file: Json): Promise<Json> {
  return world.objectOf(sessionId).enter((engine: Json) => {
    const { limits } = engine.path.session.settings;
    const context = { owner, limits, now: 0, newId: () => crypto.randomUUID() };
    const pages = pagesOf(new ExportReader(context, { compare() {} }).end(file));
    const nextPage = async () => (await pages.next()).value ?? null;
    return fillSession(engine, { sessionId, owner, origin: "import", nextPage });
  });
}
