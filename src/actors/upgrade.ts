import { type ErrorBody, HTTP_STATUS, toError } from "../core/protocol/errors.ts";
import type { Caller } from "../core/session/access.ts";
import { errorBodyOf } from "../engine/faults.ts";
import type { Tickets } from "../engine/tickets.ts";
import type { Log } from "../system/log.ts";

/** Who opens a socket: a caller that the Worker has verified, or the holder of a ticket. */
export type Opener = Caller | { ticket: string };

/** Cloudflare's logs redact a header whose name holds `auth` (A7). */
const HEADER = "Stet-Auth";

/**
 * RPC cannot carry a socket, so it is opened with `fetch`. The Worker makes a request of its own,
 * so no client can set the header. Throws the object's refusal.
 */
export async function openSocket(
  stub: Pick<Fetcher, "fetch">,
  opener: Opener,
  cursor: string | null,
): Promise<WebSocket> {
  const headers = {
    Upgrade: "websocket",
    [HEADER]: encodeURIComponent(JSON.stringify({ opener, cursor })),
  };
  const response = await stub.fetch("https://session/", { headers });
  if (response.webSocket) return response.webSocket;
  throw toError(await response.json<ErrorBody>());
}

/** The object's side. The socket hibernates, and keeps its caller as an attachment. */
export function answerUpgrade(
  ctx: DurableObjectState,
  request: Request,
  { log, tickets }: { log: Log; tickets: () => Tickets },
  greet: (caller: Caller, cursor: string | null, accept: () => WebSocket) => void,
): Response {
  try {
    const { opener, cursor } = JSON.parse(
      decodeURIComponent(request.headers.get(HEADER) ?? ""),
    ) as {
      opener: Opener;
      cursor: string | null;
    };
    const caller = "ticket" in opener ? tickets().spend(opener.ticket) : opener;
    const { 0: client, 1: server } = new WebSocketPair();
    greet(caller, cursor, () => {
      ctx.acceptWebSocket(server);
      server.serializeAttachment(caller);
      return server;
    });
    return new Response(null, { status: 101, webSocket: client });
  } catch (error) {
    return Response.json(errorBodyOf(error, log), { status: HTTP_STATUS.unavailable });
  }
}

export function openSockets(ctx: DurableObjectState): [WebSocket, Caller][] {
  return ctx
    .getWebSockets()
    .filter(({ readyState }) => readyState === WebSocket.OPEN)
    .map((socket) => [socket, socket.deserializeAttachment() as Caller]);
}

export function answerPings(ctx: DurableObjectState): void {
  ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair("ping", "pong"));
}
