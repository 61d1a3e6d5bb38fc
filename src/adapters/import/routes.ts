import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import * as z from "zod";
import { toAnswer } from "../../actors/rpc.ts";
import { exportHead, exportItems, filePieceSchema } from "../../core/archive/export-schema.ts";
import { type ArchiveItem, type ArchivePage, pagesOf } from "../../core/archive/items.ts";
import { needsTypeDetection, withDetectedTypes } from "../../core/files/media-type.ts";
import { refuse } from "../../core/protocol/errors.ts";
import { type InputPart, idSchema } from "../../core/protocol/fields.ts";
import type { Limits } from "../../core/protocol/limits.ts";
import { parse } from "../../core/protocol/parse.ts";
import { viewShape } from "../../core/protocol/shapes.ts";
import type { Part, User } from "../../core/protocol/types.ts";
import { type Api, jsonText, KEY_HEADER } from "../../routes/api.ts";
import type { RequestBody } from "../../routes/body.ts";
import { logOf } from "../../system/log.ts";
import { type Imported, ImportReader } from "./read-import.ts";
import { FORMATS } from "./said.ts";

const messageShape = z
  .union([z.looseObject({ role: z.string() }), z.looseObject({ type: z.string() })])
  .describe(
    "An AI SDK UIMessage (version 4 on) or ModelMessage, or a message of OpenAI Chat, Anthropic " +
      "Messages or LangChain. The body may also be JSON Lines, with a message on each line.",
  );

const conversationShape = z
  .union([
    z.looseObject({ mapping: z.looseObject({}) }),
    z.looseObject({ chat_messages: z.array(z.unknown()) }),
    z.looseObject({ chat: z.looseObject({}) }),
    z.looseObject({ history: z.looseObject({}) }),
  ])
  .describe("One conversation from a data export of ChatGPT, Claude or Open WebUI");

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
      exportHead.extend({
        ...Object.fromEntries(lists),
        files: z.array(filePieceSchema).optional(),
      }),
      z.object({ messages }),
      messageShape,
      conversationShape,
    ]),
    gives: (viewShape as z.ZodType as z.ZodObject).extend({ imported: importedShape }),
    header: KEY_HEADER,
  };
  api.add(description, async (c) => {
    const owner = await api.user(c);
    const session = api.session(c, { user: owner });
    const id = parse(idSchema, c.req.header(KEY_HEADER) ?? crypto.randomUUID());
    const body = await api.bodyOf(c);
    const source = {
      sessionId: session.sessionId,
      owner,
      origin: `import:${id}`,
      bytes: body.length,
    };
    const file = new ImportedFile(body, owner);
    const view = await session.text((stub) => {
      if (file.hasBegun) refuse("unavailable", "The import was cut off. Send it again.");
      return stub.stetFill(source, (limits) => toAnswer(() => file.nextPage(limits), logOf(c.env)));
    });
    return jsonText(c, `${view.slice(0, -1)},"imported":${JSON.stringify(file.imported)}}`);
  });
}

const EXPORT_START = /^\s*\{\s*"format"\s*:\s*"stet"/;

/** The file is read here, as the session asks for it, so the object holds only a page. */
class ImportedFile {
  imported: Imported | undefined;
  readonly #body: RequestBody;
  readonly #owner: User;
  #pages: AsyncGenerator<ArchivePage, void> | undefined;
  /** The bytes that have been read, and that `admit` has not been asked about. */
  #uncharged = 0;

  constructor(body: RequestBody, owner: User) {
    this.#body = body;
    this.#owner = owner;
  }

  get hasBegun(): boolean {
    return this.#pages !== undefined;
  }

  /** With no stated length, `admit` is asked before anything is stored, and again for the rest. */
  async nextPage(limits: Limits): Promise<ArchivePage | null> {
    const isFirst = !this.hasBegun;
    this.#pages ??= pagesOf(this.#items(limits));
    const page = (await this.#pages.next()).value;
    if (!page) return null;
    const isDue = isFirst || (page.at(-1)?.kind === "end" && this.#uncharged > 0);
    if (!isDue || this.#body.length !== undefined) return page;
    const bytes = this.#uncharged;
    this.#uncharged = 0;
    return [{ kind: "charge", bytes }, ...page];
  }

  async *#items(limits: Limits): AsyncGenerator<ArchiveItem, void> {
    // Ids that count up go at the end of each index. Random ones would rewrite all of its pages.
    const prefix = crypto.randomUUID().slice(0, -8);
    let ids = 0;
    const newId = (): string => prefix + (ids++).toString(16).padStart(8, "0");
    const reader = new ImportReader({ owner: this.#owner, limits, now: Date.now(), newId });
    const hash = sha256.create();
    // An export is held a record at a time, beside the outline of the rest.
    const heldBytes = (start: string): number =>
      limits.importBytes / (EXPORT_START.test(start) ? 3 : 1);
    for await (const { text, chunk } of this.#body.texts(heldBytes)) {
      hash.update(chunk);
      this.#uncharged += chunk.length;
      yield* reader.write(text, chunk.length);
    }
    const digest = bytesToHex(hash.digest());
    const { isExport } = reader;
    for (const item of reader.end()) {
      const message = item.kind === "entries" && !isExport ? item.value.message : undefined;
      const parts = (message?.parts ?? []) as InputPart[];
      // Another system's types are no better than a browser's (F2).
      if (message && parts.some(needsTypeDetection))
        message.parts = (await withDetectedTypes(parts)) as Part[];
      yield item.kind === "end" ? { ...item, digest } : item;
    }
    this.imported = reader.imported;
  }
}
