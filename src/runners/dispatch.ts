import * as z from "zod";
import { chooseFetcher, type Fetcher } from "./fetcher.ts";
import { postSigned } from "./webhook.ts";

/** What a runner is sent. `url` and `token` are all that it needs to claim the turn. */
export const dispatchSchema = z.object({
  sessionId: z.string(),
  turnId: z.string(),
  url: z.url(),
  token: z.string(),
});

export type Dispatch = z.infer<typeof dispatchSchema>;

/** Where dispatches go. `fetcher` is already bound to the environment. */
export interface DispatchTarget {
  dispatchUrl: string;
  secret: string;
  apiUrl: string;
  fetcher?: () => Fetcher;
}

/** `id` is the same for each repeat of one dispatch (A6). */
export async function sendDispatch(
  { dispatchUrl, secret, apiUrl, fetcher }: DispatchTarget,
  { sessionId, turnId, token }: Omit<Dispatch, "url">,
  id: string,
): Promise<void> {
  const url = `${apiUrl.replace(/\/$/, "")}/sessions/${sessionId}/runner`;
  const dispatch: Dispatch = { sessionId, turnId, url, token };
  const target = { url: dispatchUrl, secret };
  const response = await postSigned(
    target,
    id,
    dispatch,
    chooseFetcher("runners", fetcher, undefined),
  );
  // A runner that is a Worker lives only while its response is read, so it keeps that open for the run.
  await response.body?.pipeTo(new WritableStream());
}
