import { expect, test } from "vitest";
import { openAgent } from "../support/agent.ts";

const codeOf = (answer) =>
  answer.then(
    () => "accepted",
    ({ code }) => code,
  );

test.for([
  ["an id that was made for it", {}],
  ["a given id", { sessionId: "copy" }],
])(
  "L3: every retry of a fork with %s is a retry, though the fork has been deleted",
  async ([, named]) => {
    const { session, say, view } = await openAgent();
    await say("Hello");
    const fork = { type: "fork", id: "once", snapshotId: (await view()).baseSnapshotId, ...named };
    const { id } = await session.command(fork);
    await session.other(id).command({ type: "delete" });
    for (let retry = 0; retry < 3; retry++)
      expect(await codeOf(session.command(fork))).toBe("conflict");
    // The command's id is still taken, so it cannot be used to make another fork.
    expect(await codeOf(session.command({ ...fork, sessionId: "another" }))).toBe("conflict");
    expect(await codeOf(session.other("another").query({ type: "view" }))).toBe("not_found");
  },
);

test("D1: a fork starts again if a message is erased while it is copied", async () => {
  const { session, world, give } = await openAgent();
  await give({ type: "send", id: "card", text: "My card is 4111" });
  await give({ type: "send", id: "after", text: "Thanks" });
  for (let n = 0; n < 6; n++)
    await give({ type: "send", text: `${n} `.repeat(500_000), reply: false });
  const { id: snapshotId } = await session.command({ type: "snapshot" });

  // The erasure comes once the copy has stored its first page, which holds the message.
  const { sql } = world.objectOf("copy");
  const { transaction } = sql;
  let erasure: Promise<unknown> | undefined;
  sql.transaction = (work) => {
    const result = transaction(work);
    const hasTables = sql.all("SELECT 1 FROM sqlite_master WHERE name = 'entries'").length > 0;
    if (hasTables && sql.all("SELECT 1 FROM entries").length > 0) {
      erasure ??= session.command({ type: "erase", messageId: "card" });
    }
    return result;
  };
  await session.command({ type: "fork", snapshotId, sessionId: "copy" });
  await erasure;
  const { messages } = await session.other("copy").query({ type: "messages", before: "after" });
  expect(messages[0]).toMatchObject({ id: "card", erased: expect.anything() });
  expect(JSON.stringify(messages)).not.toContain("4111");
});
