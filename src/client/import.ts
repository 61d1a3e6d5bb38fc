import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { StetError } from "../core/protocol/errors.ts";
import type { Client, Imported } from "./client.ts";
import { conversationsIn } from "./conversations.ts";
import { backOffMs } from "./endpoint.ts";

/** Tries in a row that get no answer, after which the import stops. */
const MAX_FAILURES = 5;
/** How many users may import the same conversation, counting each copy that was deleted. */
const MAX_COPIES = 100;

export interface ImportResult {
  /** In the file's order. It includes the sessions that an earlier try made. */
  imported: { sessionId: string; title: string | null; format: string; leftOut: string[] }[];
  /** The conversations that the server refused. `index` counts the file's conversations from 0. */
  failed: { index: number; title: string | null; error: StetError }[];
}

export interface ImportProgress extends ImportResult {
  /** The share of the file that is done, from 0 to 1. */
  done: number;
  /** Set while the import waits for the server's rate limit: how long that wait is. */
  waitMs?: number;
}

export interface ImportOptions {
  /** Called after each conversation, and before each wait for the rate limit. */
  onProgress?: (progress: ImportProgress) => void;
  /** Stops the import, which then rejects with the signal's reason. Finished sessions stay. */
  signal?: AbortSignal;
}

/**
 * Makes a session of each conversation in a file: a data export of ChatGPT, Claude or Open WebUI,
 * as JSON or as a ZIP, or any file that `client.import` takes. A session's id comes from its
 * conversation's content, so a second call with the same file makes only the missing sessions.
 */
export async function importConversations(
  client: Pick<Client, "import">,
  file: Blob,
  { onProgress, signal }: ImportOptions = {},
): Promise<ImportResult> {
  const result: ImportResult = { imported: [], failed: [] };
  let [index, done] = [0, 0];
  const onWait = (waitMs: number): void => onProgress?.({ ...result, done, waitMs });
  for await (const { body, title, read } of conversationsIn(file)) {
    try {
      const { id, title, imported } = await importOne(client, body, onWait, signal);
      result.imported.push({ sessionId: id, title, ...imported });
    } catch (error) {
      const isOwnFault = error instanceof StetError && /^(invalid|too_large)$/.test(error.code);
      if (!isOwnFault) throw error;
      result.failed.push({ index, title, error });
    }
    [index, done] = [index + 1, read];
    onProgress?.({ ...result, done });
  }
  return result;
}

/** The server answers a repeat with the session that it made, and anyone else with `conflict`. */
async function importOne(
  client: Pick<Client, "import">,
  body: Blob,
  onWait: (waitMs: number) => void,
  signal?: AbortSignal,
): Promise<Imported> {
  const id = await digestOf(body);
  for (let [copy, failures] = [1, 0]; ; ) {
    try {
      return await client.import(`${id}-${copy}`, body, { id, signal });
    } catch (error) {
      if (!(error instanceof StetError)) throw error;
      const { code, retryAfterSeconds } = error;
      if (code === "conflict" && copy < MAX_COPIES) copy++;
      else if (code === "rate_limited" && retryAfterSeconds) {
        onWait(retryAfterSeconds * 1000);
        await sleep(retryAfterSeconds * 1000, signal);
      } else if (/^(unavailable|busy|rate_limited)$/.test(code) && ++failures < MAX_FAILURES) {
        await sleep(backOffMs(failures, Math.random()), signal);
      } else throw error;
    }
  }
}

async function digestOf(body: Blob): Promise<string> {
  const hash = sha256.create();
  for (let start = 0; start < body.size; start += 2 ** 20) {
    hash.update(new Uint8Array(await body.slice(start, start + 2 ** 20).arrayBuffer()));
  }
  return bytesToHex(hash.digest()).slice(0, 32);
}

/** It ends early if the signal aborts. The next request then throws the signal's reason. */
function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", end);
  });
}
