import type { Context } from "hono";
import { bearerToken, jwtAuth, StetError, type User } from "../index.ts";
import { type Config, needed, notBoth } from "./config.ts";
import { DEV_CUSTOMER } from "./teams.ts";

export type Authenticate = (c: Context) => User | null | Promise<User | null>;

const LOOPBACK_HOST = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Closed unless a variable opens it (A1). */
export function chooseAuthentication(config: Config): Authenticate {
  notBoth(config, "AUTH_SECRET", "AUTH_JWKS_URL");
  const { AUTH_SECRET: secret, AUTH_JWKS_URL: jwksUrl, AUTH_HEADER: header } = config;
  const { AUTH_AUDIENCE: audience, AUTH_AUTHORIZED_PARTIES: authorizedParties } = config;
  if (secret) {
    return jwtAuth({ secret, issuer: config.AUTH_ISSUER, audience, authorizedParties, header });
  }
  if (jwksUrl) {
    const issuer = needed(config, "AUTH_ISSUER", "AUTH_JWKS_URL");
    const forWhom = authorizedParties
      ? { audience, authorizedParties }
      : {
          audience: needed(
            config,
            "AUTH_AUDIENCE",
            "AUTH_JWKS_URL, without AUTH_AUTHORIZED_PARTIES,",
          ),
        };
    return jwtAuth({ jwksUrl, issuer, header, ...forWhom });
  }
  const { DEV_USER, ALLOWED_ORIGINS } = config;
  const why = DEV_USER
    ? "DEV_USER is only for requests with no token, to a loopback host, from no foreign origin."
    : "This Worker cannot verify anyone yet.";
  return (c) => {
    const token = bearerToken(c.req.raw);
    if (DEV_USER && isLocal(c.req.raw, ALLOWED_ORIGINS)) {
      if (token === null) return { id: DEV_USER };
      if (token === DEV_CUSTOMER) return { id: DEV_CUSTOMER };
    }
    throw new StetError("unauthenticated", `${why} Set AUTH_SECRET or AUTH_JWKS_URL.`);
  };
}

/**
 * Any page that the developer has open can send requests to loopback. The origin tells those
 * apart, and the host does when the page's own name has been pointed at 127.0.0.1.
 */
function isLocal(request: Request, allowedOrigins: string[]): boolean {
  const url = new URL(request.url);
  if (!LOOPBACK_HOST.test(url.hostname)) return false;
  const origin = request.headers.get("Origin");
  if (origin !== null) return origin === url.origin || allowedOrigins.includes(origin);
  // A browser sends no origin with an image or a script, but it does say whose page asked.
  return !["cross-site", "same-site"].includes(request.headers.get("Sec-Fetch-Site") ?? "");
}
