import { sha256 } from "hono/utils/crypto";
import * as z from "zod";
import type { RpcText } from "../../actors/rpc.ts";
import { toAnswer } from "../../actors/rpc.ts";
import { exportHead, exportItems } from "../../core/archive/export-schema.ts";
import type { ArchivePage } from "../../core/archive/items.ts";
import { pagesOf } from "../../core/archive/items.ts";
import type { Answer } from "../../core/protocol/errors.ts";
import { idSchema } from "../../core/protocol/fields.ts";
import { byteLength } from "../../core/protocol/json.ts";
import type { Limits } from "../../core/protocol/limits.ts";
import { parse } from "../../core/protocol/parse.ts";
import { viewShape } from "../../core/protocol/shapes.ts";
import type { User } from "../../core/protocol/types.ts";
import { type Api, jsonText, KEY_HEADER } from "../../routes/api.ts";
import type { Log } from "../../runners/log.ts";
import { logOf } from "../../runners/log.ts";

import { readImport } from "./read-import.ts";
import { messageSchema } from "./transcript.ts";

export function addImportRoute(api: Api): void {
  const lists = Object.entries(exportItems).map(([name, item]) => [name, z.array(item)]);
  const messages = z.array(messageSchema);
  const description = {
    route: "POST /sessions/:id/import",
    name: "import",
    summary: "Create a session from an export or from messages",
    takes: z.union([
      messages,
      exportHead.extend(Object.fromEntries(lists)),
      z.object({ messages }),
    ]),
    gives: viewShape,
    header: KEY_HEADER,
  };
  api.add(description, async (c) => {
    const owner = await api.user(c);
    const session = api.session(c, { user: owner });
    const id = parse(idSchema, c.req.header(KEY_HEADER) ?? crypto.randomUUID());
    const text = await api.text(c, api.limits.importBytes);
    const { sessionId } = session;
    const origin = `import:${id}:${await sha256(text)}`;
    const admission = { type: "import", sessionId, bytes: byteLength(text) } as const;
    const source = { sessionId, owner, origin, admission };
    const nextPage = (): ReturnType<typeof pager> => pager(text, owner, logOf(c.env));
    return jsonText(c, await session.text((stub) => stub.stetFill(source, nextPage())));
  });
}

/** The file is read here, once the session has admitted it, so the object holds only a page. */
function pager(text: string, owner: User, log: Log): (limits: Limits) => Promise<Answer<RpcText>> {
  const newId = (): string => crypto.randomUUID();
  let pages: Generator<ArchivePage, void> | undefined;
  return (limits) =>
    toAnswer(() => {
      pages ??= pagesOf(readImport(text, { owner, limits, now: Date.now(), newId }));
      return pages.next().value ?? null;
    }, log);
}
