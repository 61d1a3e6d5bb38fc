import { sha256 } from "hono/utils/crypto";
import * as z from "zod";
import { toAnswer } from "../../actors/rpc.ts";
import { exportHead, exportItems } from "../../core/archive/export-schema.ts";
import type { ArchivePage } from "../../core/archive/items.ts";
import { pagesOf } from "../../core/archive/items.ts";
import { idSchema } from "../../core/protocol/fields.ts";
import { byteLength } from "../../core/protocol/json.ts";
import { DEFAULT_LIMITS, type Limits } from "../../core/protocol/limits.ts";
import { parse } from "../../core/protocol/parse.ts";
import { viewShape } from "../../core/protocol/shapes.ts";
import type { User } from "../../core/protocol/types.ts";
import { type Api, jsonText, KEY_HEADER } from "../../routes/api.ts";
import { logOf } from "../../runners/log.ts";
import { type Imported, readImport } from "./read-import.ts";
import { FORMATS } from "./said.ts";

const messageShape = z
  .union([z.looseObject({ role: z.string() }), z.looseObject({ type: z.string() })])
  .describe(
    "An AI SDK UIMessage (version 4 on) or ModelMessage, or a message of OpenAI Chat, Anthropic " +
      "Messages or LangChain. The body may also be JSON Lines, with a message on each line.",
  );

const importedShape = z.object({
  format: z.enum(FORMATS).describe("The format that the file was read as"),
  leftOut: z
    .array(z.string())
    .describe("Each kind of thing in the file that the session does not hold, by its first place"),
});

export function addImportRoute(api: Api): void {
  const lists = Object.entries(exportItems).map(([name, item]) => [name, z.array(item)]);
  const messages = z.array(messageShape);
  const description = {
    route: "POST /sessions/:id/import",
    name: "import",
    summary: "Create a session from an export or from messages",
    takes: z.union([
      messages,
      exportHead.extend(Object.fromEntries(lists)),
      z.object({ messages }),
      messageShape,
    ]),
    gives: (viewShape as z.ZodType as z.ZodObject).extend({ imported: importedShape }),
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
    let reader = readerOf(text, owner);
    const view = await session.text((stub) => {
      // A call that is tried again starts from the first page.
      reader = readerOf(text, owner);
      const { nextPage } = reader;
      return stub.stetFill(source, (limits) => toAnswer(() => nextPage(limits), logOf(c.env)));
    });
    return jsonText(c, `${view.slice(0, -1)},"imported":${JSON.stringify(reader.imported())}}`);
  });
}

/** A file that the session has already taken is within its limits, whatever they are. */
const NO_LIMITS = Object.fromEntries(
  Object.keys(DEFAULT_LIMITS).map((name) => [name, Number.POSITIVE_INFINITY]),
) as Limits;

/** The file is read here, once the session has admitted it, so the object holds only a page. */
function readerOf(text: string, owner: User) {
  const newId = (): string => crypto.randomUUID();
  const read = (limits: Limits) => {
    const { items, imported } = readImport(text, { owner, limits, now: Date.now(), newId });
    return { pages: pagesOf(items), imported };
  };
  let file: ReturnType<typeof read> | undefined;
  return {
    nextPage(limits: Limits): ArchivePage | null {
      file ??= read(limits);
      return file.pages.next().value ?? null;
    },
    /** On a retry the session asks for no page, so the file is read only for this. */
    imported: (): Imported => (file ?? read(NO_LIMITS)).imported,
  };
}
