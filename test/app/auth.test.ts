import { get } from "node:http";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Server, startServer } from "../support/server.ts";
import { mintToken } from "../support/tokens.ts";
import { eventually } from "../support/wait.ts";
import { type Receiver, startReceiver } from "./receiver.ts";

const refused = { status: 401, body: { error: { code: "unauthenticated" } } };
let server: Server;

beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

const me = (token: string) => server.as({ token }).get("/me");

/** Restarts with these variables and no others. */
function runWith(vars: Record<string, string>) {
  const names = [
    "AUTH_SECRET",
    "AUTH_JWKS_URL",
    "AUTH_ISSUER",
    "AUTH_AUDIENCE",
    "AUTH_AUTHORIZED_PARTIES",
    "AUTH_HEADER",
    "DEV_USER",
    "ALLOWED_ORIGINS",
  ];
  return server.restart({
    vars: { ...Object.fromEntries(names.map((name) => [name, undefined])), ...vars },
  });
}

describe("AUTH_SECRET", () => {
  test("sub is the user, whatever the other claims say", async () => {
    const { body } = await server.as({ sub: "ann", id: "bob" }).get("/me");
    expect(body).toEqual({ id: "ann", model: "demo", dev: false });
  });

  test.each([
    ["another secret", mintToken({ sub: "ann" }, "another")],
    ["a past exp", mintToken({ sub: "ann", exp: 1 })],
    ["no exp", mintToken({ sub: "ann", exp: undefined })],
    ["a future nbf", mintToken({ sub: "ann", nbf: 9e9 })],
    ["no sub", mintToken({})],
    ["an empty sub", mintToken({ sub: "" })],
    ["a sub that is a number", mintToken({ sub: 7 })],
    ["no signature", new UnsecuredJWT({ sub: "ann", exp: 9e9 }).encode()],
    ["no structure", "nonsense"],
  ])("A1: a token with %s is refused, and is not quoted back", async (_what, token) => {
    const answer = await server.as({ token }).put("/sessions/refused");
    expect(answer).toMatchObject(refused);
    expect(answer.body.error.message).not.toContain(token);
  });

  test("A1: a token in the URL is no token", async () => {
    expect(await server.as(null).get(`/me?token=${mintToken({ sub: "ann" })}`)).toMatchObject(
      refused,
    );
  });

  test("a browser's socket carries the token as a subprotocol", async () => {
    await server.as("ann").put("/sessions/browser");
    const watcher = await server.as("ann").watch("browser", { browser: true });
    expect([watcher.socket.protocol, watcher.view.role]).toEqual(["stet.v1", "owner"]);
  });

  test("a deployment has no route that crashes a session", async () => {
    await server.as("ann").put("/sessions/safe");
    const answer = await server.as("ann").post("/dev/sessions/safe/crash");
    expect(answer).toMatchObject({ status: 404, body: { error: { code: "not_found" } } });
  });

  test("no origin is allowed by default", async () => {
    const { headers } = await server.as("ann").get("/me", { origin: "https://app.example" });
    expect(headers.get("access-control-allow-origin")).toBeNull();
  });

  test("ALLOWED_ORIGINS allows those origins and no others, refusals included", async () => {
    await server.restart({ vars: { ALLOWED_ORIGINS: "https://one.example, https://two.example" } });
    const preflight = (origin: string) =>
      server.as(null).call("OPTIONS", "/sessions/x/messages", undefined, {
        origin,
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization,idempotency-key",
      });
    const allowed = await preflight("https://two.example");
    expect(allowed.headers.get("access-control-allow-origin")).toBe("https://two.example");
    expect(allowed.headers.get("access-control-allow-headers")).toMatch(/idempotency-key/i);
    const other = await preflight("https://three.example");
    expect(other.headers.get("access-control-allow-origin")).toBeNull();
    const refusal = await server.as(null).get("/me", { origin: "https://one.example" });
    expect(refusal.headers.get("access-control-allow-origin")).toBe("https://one.example");
  });
});

describe("AUTH_JWKS_URL", () => {
  let issuer: Receiver;
  let published: object[] | null;
  let first: Awaited<ReturnType<typeof newKey>>;

  async function newKey(kid: string, alg: string) {
    const { publicKey, privateKey } = await generateKeyPair(alg);
    const sign = (claims = {}) =>
      new SignJWT({ sub: "ann", iss: "issuer", aud: "stet", exp: 9e9, ...claims })
        .setProtectedHeader({ alg, kid })
        .sign(privateKey);
    return { jwk: { ...(await exportJWK(publicKey)), kid, alg }, sign };
  }

  beforeAll(async () => {
    issuer = await startReceiver((response) =>
      response.writeHead(published ? 200 : 500).end(JSON.stringify({ keys: published })),
    );
    first = await newKey("first", "RS256");
    published = [first.jwk];
    await runWith({ AUTH_JWKS_URL: issuer.url, AUTH_ISSUER: "issuer", AUTH_AUDIENCE: "stet" });
  });
  afterAll(() => issuer.stop());

  test("the issuer's keys are fetched once for many requests", async () => {
    for (const sub of ["ann", "bob", "cy"]) {
      expect((await me(await first.sign({ sub }))).body.id).toBe(sub);
    }
    expect(issuer.requests).toHaveLength(1);
  });

  test("A1: another issuer, audience, key or algorithm is refused", async () => {
    const tokens = [
      await first.sign({ iss: "other" }),
      await first.sign({ aud: "other" }),
      await (await newKey("first", "RS256")).sign(),
      await (await newKey("unpublished", "RS256")).sign(),
      mintToken({ sub: "ann", iss: "issuer", aud: "stet" }),
    ];
    for (const token of tokens) expect(await me(token)).toMatchObject(refused);
  });

  test("a rotated key is picked up, and the withdrawn one stops working", async () => {
    const second = await newKey("second", "ES256");
    published = [second.jwk];
    await eventually(async () => (await me(await second.sign())).status === 200);
    expect(await me(await first.sign())).toMatchObject(refused);
  });

  test("an issuer that is down is unavailable, not a refusal of the token", async () => {
    published = null;
    await server.restart();
    const token = await first.sign();
    expect(await me(token)).toMatchObject({
      status: 503,
      body: { error: { code: "unavailable" } },
    });
    published = [first.jwk];
    expect((await me(token)).status).toBe(200);
  });
});

test("A1: with no AUTH_ variable every call is refused, and told what to set", async () => {
  await runWith({});
  for (const caller of [server.as(null), server.as("ann")]) {
    const answer = await caller.put("/sessions/closed");
    expect(answer).toMatchObject(refused);
    expect(answer.body.error.message).toMatch(/AUTH_SECRET or AUTH_JWKS_URL/);
  }
  expect((await server.as(null).get("/health")).status).toBe(200);
});

describe("DEV_USER", () => {
  beforeAll(() => runWith({ DEV_USER: "dev", ALLOWED_ORIGINS: "http://localhost:5173" }));

  test("is the caller of a local request with no token", async () => {
    for (const headers of [{}, { origin: server.url }, { origin: "http://localhost:5173" }]) {
      expect((await server.as(null).get("/me", headers)).body).toEqual({
        id: "dev",
        model: "demo",
        dev: true,
      });
    }
  });

  test.each([
    { origin: "https://foreign.example" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
    { "sec-fetch-site": "cross-site" },
    { authorization: "Bearer anything" },
  ])("A1: is not the caller of a request with %j", async (headers) => {
    expect(await server.as(null).get("/me", headers)).toMatchObject(refused);
  });

  test("A1: is not the caller of a request that names another host", async () => {
    const status = await new Promise((resolve) => {
      const headers = { host: "localhost.foreign.example" };
      get(`${server.url}/api/me`, { headers }, (response) => resolve(response.resume().statusCode));
    });
    expect(status).toBe(401);
  });

  test("A2: gets no socket from a foreign origin", async () => {
    await server.as(null).put("/sessions/local");
    const watching = server
      .as(null)
      .watch("local", { headers: { origin: "https://foreign.example" } });
    await expect(watching).rejects.toMatchObject({ status: expect.toBeOneOf([401, 403]) });
  });

  test("C2: a simulated crash is a real one", async () => {
    const dev = server.as(null);
    await dev.put("/sessions/crash");
    const before = await dev.watch("crash");
    await dev.post("/sessions/crash/messages", { text: "story" });
    await before.until(({ messages }) => JSON.stringify(messages).includes("night proof"));
    expect((await dev.post("/dev/sessions/crash/crash")).status).toBe(200);
    await before.closed;
    const view = await (await dev.watch("crash")).until(({ recovery }) => recovery.needed);
    expect(view.messages.at(-1)?.status).toBe("interrupted");
  });

  test("A1: only a session's owner can crash it", async () => {
    await server.as(null).put("/sessions/crash/members/guest", { role: "writer" });
    await runWith({ DEV_USER: "guest" });
    expect((await server.as(null).post("/dev/sessions/crash/crash")).status).toBe(403);
    expect((await server.as(null).post("/dev/sessions/local/crash")).status).toBe(404);
  });

  test.each(["AUTH_SECRET", "AUTH_ISSUER", "AUTH_SECERT"])(
    "A1: is disabled by %s",
    async (name) => {
      await runWith({ DEV_USER: "dev", [name]: "set" });
      expect(await server.as(null).get("/me")).toMatchObject(refused);
    },
  );
});

describe("identity providers", () => {
  let issuer: Receiver;
  let sign: (claims: object) => Promise<string>;

  beforeAll(async () => {
    const { publicKey, privateKey } = await generateKeyPair("RS256");
    const keys = [await exportJWK(publicKey)];
    issuer = await startReceiver((response) => response.end(JSON.stringify({ keys })));
    sign = (claims) =>
      new SignJWT({ sub: "ann", iss: "issuer", exp: 9e9, ...claims })
        .setProtectedHeader({ alg: "RS256" })
        .sign(privateKey);
  });
  afterAll(() => issuer.stop());

  test("a token with azp and no aud, as Clerk's is, needs an authorised party", async () => {
    const parties = "https://a.example, https://b.example";
    await runWith({
      AUTH_JWKS_URL: issuer.url,
      AUTH_ISSUER: "issuer",
      AUTH_AUTHORIZED_PARTIES: parties,
    });
    expect((await me(await sign({ azp: "https://b.example" }))).body.id).toBe("ann");
    expect(await me(await sign({ azp: "https://c.example" }))).toMatchObject(refused);
    expect(await me(await sign({}))).toMatchObject(refused);
    expect(await me(await sign({ azp: "https://b.example", sts: "pending" }))).toMatchObject(
      refused,
    );
  });

  test("A2: a token that a proxy adds, as Cloudflare Access does, is held to the origin", async () => {
    const header = "Cf-Access-Jwt-Assertion";
    await runWith({
      AUTH_JWKS_URL: issuer.url,
      AUTH_ISSUER: "issuer",
      AUTH_AUDIENCE: "tag",
      AUTH_HEADER: header,
    });
    const added = { [header]: await sign({ aud: ["tag"] }) };
    const [own, foreign] = [server.url, "https://other.example"].map((origin) => ({
      ...added,
      origin,
    }));
    expect((await server.as(null).put("/sessions/proxied", undefined, own)).status).toBe(200);
    expect((await server.as(null).post("/sessions/proxied/ticket", {}, foreign)).status).toBe(403);
    const withMadeUpToken = server.as({ token: "made-up" });
    await expect(
      withMadeUpToken.watch("proxied", { browser: true, headers: foreign }),
    ).rejects.toMatchObject({ status: 403 });
    expect((await server.as(null).watch("proxied", { headers: own })).view.role).toBe("owner");
  });
});
