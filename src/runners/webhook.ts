import { Webhook } from "standardwebhooks";
import { Fault } from "../core/protocol/errors.ts";
import type { Fetcher } from "./fetcher.ts";

const TIMEOUT_MS = 10_000;

export interface WebhookTarget {
  url: string;
  /** One that starts with `whsec_` is base64, as the standard has it. Any other is taken as text. */
  secret: string;
}

export function webhookOf(secret: string): Webhook {
  return secret.startsWith("whsec_")
    ? new Webhook(secret)
    : new Webhook(new TextEncoder().encode(secret), { format: "raw" });
}

/**
 * Posts JSON, signed as Standard Webhooks describes. `id` is the same for each repeat. The caller must read
 * or cancel the body.
 */
export async function postSigned(
  { url, secret }: WebhookTarget,
  id: string,
  payload: object,
  fetcher: Fetcher = globalThis,
): Promise<Response> {
  const body = JSON.stringify(payload);
  const now = new Date();
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Fault("The receiver took too long.")), TIMEOUT_MS);
  const request = fetcher.fetch(url, {
    method: "POST",
    body,
    redirect: "manual",
    signal: late.signal,
    headers: {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": `${Math.floor(now.getTime() / 1000)}`,
      "webhook-signature": webhookOf(secret).sign(id, now, body),
    },
  });
  const response = await request.finally(() => clearTimeout(timer));
  if (response.ok) return response;
  await response.body?.cancel();
  throw new Fault(`The receiver answered ${response.status}.`);
}

/** An `onEvent` that posts each event to a URL (J3). */
export function signedWebhook(target: WebhookTarget): (event: { id: string }) => Promise<void> {
  return async (event) => (await postSigned(target, event.id, event)).body?.cancel();
}
