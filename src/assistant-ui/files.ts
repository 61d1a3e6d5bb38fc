import { type AttachmentAdapter, generateId } from "@assistant-ui/react";
import { useEffect, useMemo, useState } from "react";
import type { Client, Part } from "../client/index.ts";
import { fileIdOf } from "../core/files/reference.ts";
import { isPicture, type PictureUrls, toFile } from "./parts.ts";
import type { StetSession } from "./session.ts";

/** Uploads each file when its message is sent, so a file that is removed again costs nothing. */
export function attachmentAdapter(client: Client, session: StetSession): AttachmentAdapter {
  return {
    accept: "*",
    add: async ({ file }) => ({
      id: generateId(),
      type: file.type.startsWith("image/") ? "image" : "file",
      name: file.name,
      contentType: file.type,
      file,
      status: { type: "requires-action", reason: "composer-send" },
    }),
    remove: async () => {},
    async send(attachment, { signal } = {}) {
      try {
        if (!session.view) await client.command(session.id, { type: "create" });
        const part = await client.upload(session.id, attachment.file, { signal });
        return { ...attachment, status: { type: "complete" }, content: [toFile(part, {})] };
      } catch (error) {
        if (!signal?.aborted) session.report(error);
        throw error;
      }
    },
  };
}

/**
 * Downloads the stored pictures among these parts, because an `<img>` cannot send a token. Each
 * stays in memory while its part does. One that cannot be downloaded stays a file part.
 */
export function usePictureUrls(client: Client, sessionId: string, parts: Part[]): PictureUrls {
  const [urls, setUrls] = useState<PictureUrls>({});
  const downloads = useMemo(() => new Map<string, AbortController>(), []);
  const stored = parts.filter(isPicture).flatMap(({ url }) => (fileIdOf(url) ? url : []));
  const key = JSON.stringify(stored);

  useEffect(() => {
    const wanted = new Set<string>(JSON.parse(key));
    for (const [url, download] of downloads) {
      if (wanted.delete(url)) continue;
      download.abort();
      downloads.delete(url);
      setUrls(({ [url]: _, ...others }) => others);
    }
    for (const url of wanted) {
      const download = new AbortController();
      downloads.set(url, download);
      client.fileUrl(sessionId, url, download.signal).then(
        (local) => setUrls((others) => ({ ...others, [url]: local })),
        () => {},
      );
    }
  }, [client, sessionId, key, downloads]);

  useEffect(
    () => () => {
      for (const download of downloads.values()) download.abort();
      downloads.clear();
    },
    [downloads],
  );
  return urls;
}
