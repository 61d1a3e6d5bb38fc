import { toBase64 } from "@exodus/bytes/base64.js";
import type { Context } from "hono";
import * as z from "zod";
import type { SessionCaller } from "../actors/handle.ts";
import { unwrap } from "../core/protocol/errors.ts";
import { referenceSchema } from "../core/protocol/fields.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { parse } from "../core/protocol/parse.ts";
import { emptyShape } from "../core/protocol/shapes.ts";
import { normalizePath } from "../core/protocol/workspace-path.ts";
import { chunksOf, streamOf } from "../engine/byte-streams.ts";
import { systemClock } from "../system/clock.ts";
import { type Api, givenQuery, jsonText, KEY_HEADER } from "./api.ts";
import type { RequestBody } from "./body.ts";
import { fileResponse, uploadedType } from "./files.ts";

const FILE = "/sessions/:id/workspace/files/:path{.+}";

const zipQuery = z.object({ snapshotId: referenceSchema.optional() });
const fileQuery = zipQuery.extend({ version: referenceSchema.optional() });
const removeQuery = z.object({ erase: z.stringbool().optional() });

/** The workspace's files as bytes. A write becomes the same command as on any other transport. */
export function addWorkspaceRoutes(api: Api): void {
  api.add(
    {
      route: `GET ${FILE}`,
      name: "get-workspace-file",
      summary: "Read a file of the workspace; its version is the ETag",
      takes: fileQuery,
      gives: { bytes: "The file" },
    },
    (c) => download(c, api, fileQuery, c.req.param("path")),
  );

  api.add(
    {
      route: "GET /sessions/:id/workspace/zip",
      name: "get-workspace-zip",
      summary: "Download the workspace",
      takes: zipQuery,
      gives: { bytes: "A ZIP file" },
    },
    (c) => download(c, api, zipQuery),
  );

  api.add(
    {
      route: `PUT ${FILE}`,
      name: "put-workspace-file",
      summary: "Write a file of the workspace",
      takesBytes: true,
      header: "If-Match",
      gives: z.object({ version: z.string() }),
    },
    async (c) => {
      const session = api.session(c, await api.caller(c));
      const body = await api.bodyOf(c);
      const target = targetOf(c);
      const command = {
        type: "write-file",
        ...target,
        ...(await contentOf(c, session, body, target.path)),
      };
      return jsonText(c, await session.command(command));
    },
  );

  api.add(
    {
      route: `DELETE ${FILE}`,
      name: "delete-workspace-file",
      summary: "Remove a file of the workspace or, with `?erase=true`, every version of it",
      header: "If-Match",
      gives: emptyShape,
    },
    async (c) => {
      const session = api.session(c, await api.caller(c));
      const command = { type: "remove-file", ...targetOf(c), ...parse(removeQuery, c.req.query()) };
      return jsonText(c, await session.command(command));
    },
  );
}

function targetOf(c: Context): { id?: string; path: string; ifVersion?: string | null } {
  // A proxy that compresses an answer makes its ETag a weak one.
  const match = c.req.header("If-Match")?.replace(/^(?:W\/)?"(.*)"$/, "$1");
  const ifVersion = c.req.header("If-None-Match") === "*" ? null : match;
  return {
    id: c.req.header(KEY_HEADER),
    path: normalizePath(c.req.param("path") ?? ""),
    ifVersion,
  };
}

/** A small file goes in the command. Any other is streamed to the file store first. */
async function contentOf(
  c: Context,
  session: SessionCaller,
  body: RequestBody,
  name: string,
): Promise<{ base64: string } | { url: string }> {
  const mediaType = uploadedType(c);
  const { length: bytes } = body;
  if (bytes === undefined || bytes > FIXED_LIMITS.inlineFileBytes) {
    return { url: (await session.upload({ name, mediaType, bytes }, body.stream())).part.url };
  }
  const chunks: Uint8Array[] = [];
  for await (const chunk of chunksOf(body.stream(), systemClock)) chunks.push(chunk);
  return { base64: toBase64(new Uint8Array(await new Blob(chunks).arrayBuffer())) };
}

async function download(
  c: Context,
  api: Api,
  query: z.ZodType<object>,
  path?: string,
): Promise<Response> {
  const session = api.session(c, await api.caller(c));
  const request = { ...parse(query, givenQuery(c)), path };
  const { mediaType, version, nextPiece } = await session.ask((stub) =>
    stub.stetDownload(session.caller, request),
  );
  const named: Record<string, string> = version
    ? { ETag: `"${version}"` }
    : { "Content-Disposition": `attachment; filename="${session.sessionId}.zip"` };
  const open = () => streamOf(async () => unwrap(await nextPiece()));
  return fileResponse(c, open, version, { ...named, "Content-Type": mediaType });
}
