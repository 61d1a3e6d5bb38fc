import { Webhook } from "standardwebhooks";
import * as z from "zod";
import { Fault } from "../core/protocol/errors.ts";
import { chooseFetcher, type Fetcher } from "./fetcher.ts";

const TIMEOUT_MS = 10_000;

/** What a runner is sent. `url` and `token` are all that it needs to claim the turn. */
export const dispatchSchema = z.object({
  sessionId: z.string(),
  turnId: z.string(),
  url: z.url(),
  token: z.string(),
});

export type Dispatch = z.infer<typeof dispatchSchema>;

/** A secret that starts with `whsec_` is base64, as the standard has it. Any other is taken as text. */
export function webhookOf(secret: string): Webhook {
  return secret.startsWith("whsec_")
    ? new Webhook(secret)
    : new Webhook(new TextEncoder().encode(secret), { format: "raw" });
}

/** Where dispatches go. `fetcher` is already bound to the environment. */
export interface DispatchTarget {
  dispatchUrl: string;
  secret: string;
  apiUrl: string;
  fetcher?: () => Fetcher;
}

/** A6. `id` is the same for each repeat of one dispatch. */
export async function sendDispatch(
  { dispatchUrl, secret, apiUrl, fetcher }: DispatchTarget,
  { sessionId, turnId, token }: Omit<Dispatch, "url">,
  id: string,
): Promise<void> {
  const url = `${apiUrl.replace(/\/$/, "")}/sessions/${sessionId}/runner`;
  const body = JSON.stringify({ sessionId, turnId, url, token } satisfies Dispatch);
  const now = new Date();
  const response = await chooseFetcher("runners", fetcher, undefined).fetch(dispatchUrl, {
    method: "POST",
    body,
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
    headers: {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": `${Math.floor(now.getTime() / 1000)}`,
      "webhook-signature": webhookOf(secret).sign(id, now, body),
    },
  });
  await response.body?.cancel();
  if (!response.ok) throw new Fault(`The dispatch URL answered ${response.status}.`);
}
