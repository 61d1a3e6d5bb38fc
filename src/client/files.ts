import type { FileUIPart } from "ai";
import { fileIdOf } from "../core/files/reference.ts";
import { refuse } from "../core/protocol/errors.ts";
import { type Endpoint, sessionPath } from "./endpoint.ts";

export interface UploadOptions {
  /** The part's `filename`. A `File` has its own. */
  name?: string;
  /** Hears the share that has been sent, from 0 to 1. Outside a browser it hears only 1. */
  onProgress?: (sent: number) => void;
  /** Cancels the upload, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** A part, or any `url` that a tool's result holds. */
export type FileSource = { url: string } | string;

export async function upload(
  endpoint: Endpoint,
  sessionId: string,
  file: Blob,
  { name = (file as File).name, onProgress, signal }: UploadOptions = {},
): Promise<FileUIPart> {
  const { part } = await endpoint.exchange<{ part: FileUIPart }>({
    method: "POST",
    url: endpoint.url(`${sessionPath(sessionId)}/files`, { name }),
    body: file,
    signal,
    send:
      onProgress && globalThis.XMLHttpRequest && ((...sent) => sendWatched(...sent, onProgress)),
  });
  onProgress?.(1);
  return part;
}

/** The blob has the type that the server judged safe, since its URL has the page's origin (F3). */
export async function fileUrl(
  endpoint: Endpoint,
  sessionId: string,
  source: FileSource,
  signal?: AbortSignal,
): Promise<string> {
  const url = typeof source === "string" ? source : source.url;
  const id = fileIdOf(url);
  if (id === null) {
    return /^(data:|https?:\/\/)/i.test(url) ? url : refuse("invalid", "That is no file's url.");
  }
  const blob = await endpoint.exchange<Blob>({
    method: "GET",
    url: endpoint.url(`${sessionPath(sessionId)}/files/${id}`),
    isDownload: true,
    signal,
  });
  signal?.throwIfAborted();
  const local = URL.createObjectURL(blob);
  signal?.addEventListener("abort", () => URL.revokeObjectURL(local));
  return local;
}

/** `fetch` cannot tell how much of a body has gone. */
function sendWatched(
  url: string,
  { headers, body, credentials, signal }: RequestInit,
  onProgress: (sent: number) => void,
): Promise<Response> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.withCredentials = credentials === "include";
    for (const [name, value] of Object.entries(headers ?? {}))
      request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / (total || 1));
    request.onloadend = () => {
      const { status, responseText } = request;
      if (status) resolve(new Response(responseText || null, { status }));
      else reject(new Error("the upload broke off"));
    };
    signal?.addEventListener("abort", () => request.abort());
    request.send(body as Blob);
  });
}
