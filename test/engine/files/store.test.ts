import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { dataUrl, inline, KB, MB, photo, urlOf } from "../../support/files.ts";
import { eventually } from "../../support/wait.ts";
import { ANN, lastSent, openSession, provider, text } from "./session.ts";

const HOUR = 3_600_000;
const teams = (user) => ({ team: user.org, operator: user.staff === true });
const STAFF = { user: { id: "olga", org: "acme", staff: true } };

test("F1: whatever is done with its message, a photo is stored in 1.5 times its size", async () => {
  const [session, bytes] = [await openSession(), photo(5 * MB)];
  const parts = [text("Look"), inline(bytes)];
  const { baseSnapshotId: before } = await session.view();
  const { inputId } = await session.say(parts);
  const { baseSnapshotId: after } = await session.view();
  for (let n = 0; n < 20; n++) {
    await session.command({ type: "revert", snapshotId: before });
    await session.command({ type: "revert", snapshotId: after });
  }
  await session.ended(await session.command({ type: "regenerate", messageId: inputId }));
  await session.ended(await session.command({ type: "edit", messageId: inputId, parts }));
  provider.on("Wait", { blocks: [{ text: "Hm" }], holdAfter: 1 });
  await session.command({ type: "send", text: "Wait" });
  await session.command({ type: "send", parts });
  await session.command({ type: "revert", snapshotId: before });
  await session.upload(bytes);
  expect(await session.fileBytes()).toBe(bytes.length);
  expect(await session.storedBytes()).toBeLessThan(1.5 * bytes.length);
}, 120_000);

test("F1: a tool's screenshot is stored once, and the model gets it now and later", async () => {
  const bytes = photo(MB);
  const data = bytes.toString("base64");
  const shoot = tool({
    inputSchema: z.object({}),
    execute: () => ({ data }),
    toModelOutput: ({ output }) => ({
      type: "content",
      value: [{ type: "image-data", mediaType: "image/png", data: output.data }],
    }),
  });
  const session = await openSession({ tools: { shoot } });
  provider.on("Look", [{ call: "shoot", input: {} }], "Seen.");
  for (const words of ["Look", "And now?"]) {
    await session.say([text(words)]);
    expect(lastSent().split(data)).toHaveLength(2);
  }
  expect(JSON.stringify(await session.view()).length).toBeLessThan(10 * KB);
  expect(await session.storedBytes()).toBeLessThan(1.5 * MB);
});

test("F1, F2: a reply's own image and a file in its data are stored, and the model gets the image back", async () => {
  const [drawn, chart] = [photo(MB, "a"), photo(MB, "b")];
  const session = await openSession({ limits: { metadataBytes: 4 * MB } });
  const metadata = [inline(drawn), { type: "data-chart", data: { image: dataUrl(chart) } }];
  await session.say([text("Draw")], { metadata });
  expect((await session.view()).messages[1].parts).toMatchObject([
    { type: "file", url: urlOf(drawn) },
    { data: { image: `${urlOf(chart)}#image/png` } },
  ]);
  await session.say([text("Again")]);
  expect(lastSent().includes(drawn.toString("base64"))).toBe(true);
  expect(await session.canRead(chart)).toBe(true);
});

test("F3: an upload that no message uses expires after a day", async () => {
  const [session, used, unused] = [await openSession(), photo(KB), photo(2 * KB)];
  await session.post([await session.upload(used)]);
  const part = await session.upload(unused);
  await session.skip(23 * HOUR);
  expect(await session.canRead(unused)).toBe(true);
  await session.skip(2 * HOUR);
  await eventually(async () => (await session.fileBytes()) < used.length + unused.length);
  expect(await session.fileBytes()).toBe(used.length);
  await expect(session.post([part])).rejects.toMatchObject({ code: "failed_precondition" });
});

test("F3, D1: a file's bytes go with the last message that has them, and with the session", async () => {
  const [session, bytes] = [await openSession(), photo(MB)];
  const part = await session.upload(bytes);
  const first = await session.post([part]);
  const second = await session.post([text("Again"), inline(bytes)]);
  await session.command({ type: "erase", messageId: first.messageId });
  expect(await session.canRead(bytes)).toBe(true);
  await session.command({ type: "erase", messageId: second.messageId });
  expect([await session.canRead(bytes), await session.fileBytes()]).toEqual([false, 0]);

  await session.post([inline(bytes)]);
  await session.command({ type: "delete" });
  await expect(session.fileBytes()).rejects.toThrow("no such table");
});

test("F3, O1: a customer and a share read only the files that their view shows", async () => {
  const session = await openSession({ teams, limits: { metadataBytes: 4 * MB } });
  const files = Object.fromEntries(
    ["own", "unsent", "note", "staffs", "reply", "result", "edited"].map((name) => [
      name,
      photo(300 * KB, name),
    ]),
  );
  await session.post([inline(files.own)]);
  await session.upload(files.unsent);
  await session.upload(files.staffs, {}, STAFF);
  await session.post([inline(files.note)], { to: "staff", reply: undefined }, STAFF);
  const metadata = [
    inline(files.reply),
    { type: "tool-input-available", toolCallId: "c", toolName: "scan", input: {} },
    { type: "tool-output-available", toolCallId: "c", output: dataUrl(files.result) },
  ];
  await session.ended(await session.command({ type: "send", text: "Go", metadata }, STAFF));
  const { inputId: messageId } = await session.say([inline(files.edited)]);
  await session.ended(await session.command({ type: "edit", messageId, text: "No" }, STAFF));
  const { token } = await session.command({ type: "share" }, STAFF);

  const readBy = async (caller) => {
    const names = [];
    for (const [name, bytes] of Object.entries(files)) {
      if (await session.canRead(bytes, caller)) names.push(name);
    }
    return names;
  };
  expect(await readBy(STAFF)).toEqual(Object.keys(files));
  expect(await readBy(ANN)).toEqual(["own", "unsent", "reply", "edited"]);
  expect(await readBy({ shareToken: token })).toEqual(["own", "reply"]);
  await expect(
    session.post([{ ...inline(files.note), url: urlOf(files.note) }]),
  ).rejects.toMatchObject({ code: "failed_precondition" });
});
