import type { Context } from "hono";
import { jwtAuth, StetError, type User } from "stet";

export interface AuthEnv {
  /** The key that your users' tokens are signed with. */
  AUTH_SECRET?: string;
  /** Set by `npm start`, and never by `npm run deploy`. */
  DEV_USER?: string;
}

/** Says who is calling. Replace the `jwtAuth` line to use your own sign-in. */
export async function authenticate(c: Context): Promise<User | null> {
  const { AUTH_SECRET, DEV_USER }: AuthEnv = c.env;
  if (AUTH_SECRET) return jwtAuth({ secret: AUTH_SECRET })(c);
  if (DEV_USER && isLocal(c.req.raw)) return { id: DEV_USER };
  throw new StetError("unauthenticated", "This app cannot verify anyone until AUTH_SECRET is set.");
}

/** Any website that you have open can send requests to loopback, so the sender is checked too. */
function isLocal({ url, headers }: Request): boolean {
  const { hostname, origin } = new URL(url);
  return (
    ["localhost", "127.0.0.1", "[::1]"].includes(hostname) &&
    (headers.get("Origin") ?? origin) === origin &&
    !["cross-site", "same-site"].includes(headers.get("Sec-Fetch-Site") ?? "")
  );
}
