import type { Context } from "hono";
import * as z from "zod";
import { bytesOfFile } from "../core/files/reference.ts";
import { refuse } from "../core/protocol/errors.ts";
import { fileNameSchema } from "../core/protocol/fields.ts";
import { parse } from "../core/protocol/parse.ts";
import type { Api, RouteDescription } from "./api.ts";

const querySchema = z.object({ name: fileNameSchema.optional() });

const UPLOAD: RouteDescription = {
  route: "POST /sessions/:id/files",
  name: "upload",
  summary: "Store a file, and get the part that sends it",
  takes: querySchema,
  takesBytes: true,
  gives: z.object({
    id: z.string(),
    part: z.object({
      type: z.literal("file"),
      mediaType: z.string(),
      url: z.string(),
      filename: z.string().optional(),
    }),
  }),
};

const DOWNLOAD: RouteDescription = {
  route: "GET /sessions/:id/files/:fileId",
  name: "get-file",
  summary: "Read a stored file",
  gives: { bytes: "The file" },
};

/** Each of these alone keeps a browser from running a file as a page of this origin (F3). */
const NEVER_A_PAGE = {
  "Content-Disposition": "attachment",
  "Content-Security-Policy": "sandbox; default-src 'none'",
  "X-Content-Type-Options": "nosniff",
};

export function addFileRoutes(api: Api): void {
  api.add(UPLOAD, async (c) => {
    const session = api.session(c, await api.caller(c));
    const body = await api.bodyOf(c);
    const name = parse(querySchema, c.req.query()).name?.toWellFormed();
    const mediaType = uploadedType(c);
    const stored = await session.upload({ name, mediaType, bytes: body.length }, body.stream());
    return c.json(stored, 200, { "Cache-Control": "no-store" });
  });

  api.add(DOWNLOAD, async (c) => {
    const fileId = c.req.param("fileId") ?? "";
    const { mediaType, body } = await api.session(c, await api.caller(c)).file(fileId);
    return fileResponse(c, () => body, fileId, { "Content-Type": mediaType });
  });
}

/** The media type that a request gives to the file which is its body. */
export function uploadedType(c: Context): string {
  const mediaType = c.req.header("Content-Type") ?? "";
  if (/^multipart\/form-data/i.test(mediaType)) {
    refuse("invalid", "Send the file's own bytes as the body, and not a form.");
  }
  return mediaType;
}

/** Answers with a download. `fileId` is given if it is one stored file. */
export function fileResponse(
  c: Context,
  open: () => ReadableStream<Uint8Array>,
  fileId: string | null | undefined,
  given: Record<string, string>,
): Response {
  // No cache may keep it: access can end, and the file can be erased.
  const headers = { ...NEVER_A_PAGE, ...given, "Cache-Control": "no-store" };
  if (c.req.raw.method === "HEAD") return c.body(null, 200, headers);
  // With its length stated, a download that breaks off cannot pass for a whole one.
  const body = fileId ? open().pipeThrough(new FixedLengthStream(bytesOfFile(fileId))) : open();
  return c.body(body, 200, headers);
}
