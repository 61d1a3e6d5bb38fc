import type { Context } from "hono";
import { createRemoteJWKSet, errors, type JWTVerifyGetKey, jwtVerify } from "jose";
import * as z from "zod";
import { refuse } from "../core/protocol/errors.ts";
import { checkOptions } from "../core/protocol/parse.ts";
import type { User } from "../core/protocol/types.ts";
import { causeOf, logOf } from "../system/log.ts";

/**
 * HS256 with a shared secret, or an issuer's published keys. Those keys also sign tokens for the
 * issuer's other applications, so `issuer` is then required, with `audience` or `authorizedParties`.
 */
export type JwtOptions = {
  audience?: string;
  /** The `azp` values to accept, for tokens with no `aud`, such as Clerk's. */
  authorizedParties?: string[];
  /** A header that holds the bare token, in place of `Authorization`. */
  header?: string;
} & (
  | { secret: string; issuer?: string }
  | ({ jwksUrl: string; issuer: string } & ({ audience: string } | { authorizedParties: string[] }))
);

const text = z.string().min(1);
const shared = {
  audience: text.optional(),
  authorizedParties: z.array(text).min(1).optional(),
  header: text.regex(/^[\w-]+$/, "Expected a header's name").optional(),
};
const secretSchema = z.strictObject({ secret: text, issuer: text.optional(), ...shared });
const jwksSchema = z
  .strictObject({ jwksUrl: z.url(), issuer: text, ...shared })
  .refine((given) => given.audience ?? given.authorizedParties, {
    path: ["audience"],
    error: "Give audience or authorizedParties",
  });

const verifiedByBearer = new WeakSet<Request>();

/** Whether `jwtAuth` found the user in the request's own bearer token, which no page can borrow (A2). */
export function wasVerifiedByBearer(request: Request): boolean {
  return verifiedByBearer.has(request);
}

/** A token that names an unknown key causes a refetch, but no more often than this. */
const REFETCH_KEYS_MS = 1_000;

/** The token in the `Authorization` header, or in a browser socket's `bearer.<token>` subprotocol. */
export function bearerToken({ headers }: Request): string | null {
  const header = /^Bearer +(\S+)$/i.exec(headers.get("Authorization") ?? "");
  const protocol = /(?:^|,)\s*bearer\.([^\s,]+)/.exec(headers.get("Sec-WebSocket-Protocol") ?? "");
  return header?.[1] ?? protocol?.[1] ?? null;
}

/**
 * An `authenticate` for bearer JWTs. `sub` is the user and `exp` is required; the other claims are
 * passed on. Make it once and keep it, because it holds the issuer's keys between requests.
 */
export function jwtAuth(options: JwtOptions): (c: Context) => Promise<User | null> {
  checkOptions("jwtAuth", "jwksUrl" in options ? jwksSchema : secretSchema, options);
  const key = "jwksUrl" in options ? issuerKeys(options.jwksUrl) : sharedKey(options.secret);
  const checks = {
    issuer: options.issuer,
    audience: options.audience,
    algorithms: "jwksUrl" in options ? undefined : ["HS256"],
    requiredClaims: ["exp", "sub"],
  };
  return async (c) => {
    const { header, authorizedParties } = options;
    const token = header ? c.req.header(header) : bearerToken(c.req.raw);
    if (!token) return null;
    const { payload } = await jwtVerify(token, key, checks).catch(refuseToken);
    if (typeof payload.sub !== "string" || payload.sub === "") {
      refuse("unauthenticated", 'The token was refused: its "sub" claim must name the user.');
    }
    if (authorizedParties && !authorizedParties.some((party) => party === payload.azp)) {
      refuse("unauthenticated", 'The token was refused: unexpected "azp" claim value.');
    }
    // Clerk signs a token for a user who has yet to finish a required step, such as a second factor.
    if (payload.sts === "pending") {
      refuse("unauthenticated", "The token was refused: its sign-in is not finished.");
    }
    if (!header) verifiedByBearer.add(c.req.raw);
    return { ...payload, id: payload.sub };
  };
}

function sharedKey(secret: string): JWTVerifyGetKey {
  const key = new TextEncoder().encode(secret);
  return () => key;
}

/** An issuer that cannot be reached is not the caller's fault, so it must not look like a sign-out. */
function issuerKeys(url: string): JWTVerifyGetKey {
  const keys = createRemoteJWKSet(new URL(url), { cooldownDuration: REFETCH_KEYS_MS });
  return (header, token) =>
    keys(header, token).catch((error: unknown) => {
      const noKeyFits =
        error instanceof errors.JWKSNoMatchingKey ||
        error instanceof errors.JWKSMultipleMatchingKeys ||
        error instanceof errors.JOSENotSupported;
      if (noKeyFits) throw error;
      logOf({})({ event: "jwks-unavailable", cause: causeOf(error) });
      return refuse("unavailable", "The token issuer's keys could not be fetched.");
    });
}

function refuseToken(error: unknown): never {
  if (!(error instanceof errors.JOSEError)) throw error;
  return refuse("unauthenticated", `The token was refused: ${error.message}.`);
}
