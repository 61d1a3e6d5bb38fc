import { expect, test } from "vitest";
import { StetError } from "../../../src/core/protocol/errors.ts";
import { openAgent } from "../../support/agent.ts";

test("A4, V4: admit is asked about a person's write as an upload, and its refusal stores nothing", async () => {
  const admit = (_, { type, bytes }) => {
    if (type === "upload" && bytes > 500) throw new StetError("rate_limited", "Too much.");
  };
  const { session } = await openAgent({ admit });
  await session.command({ type: "write-file", path: "small.txt", text: "Hi" });
  const large = session.command({ type: "write-file", path: "large.txt", text: "x".repeat(501) });
  await expect(large).rejects.toMatchObject({ code: "rate_limited" });
  expect((await session.query({ type: "workspace" })).files).toMatchObject([{ path: "small.txt" }]);
});
