import { tool } from "ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { never } from "../../support/agent.ts";
import type { Json } from "../../support/json.ts";
import { filesOf, openWorkspace, write } from "./agent.ts";
import { exportOf, importAs } from "./copies.ts";

const code = (answer: Promise<unknown>) =>
  answer.then(
    () => "ok",
    ({ code }) => code,
  );

/** One tool, `job`, which runs `work` with its call. */
const job = (work: (call: Json) => unknown) => (turn: Json) => ({
  job: tool({ inputSchema: z.object({}), execute: async (_, options) => work(turn.call(options)) }),
});

describe("V2 a tool's writes", () => {
  test("commit with its result, and it reads them before that", async () => {
    const seen: unknown[] = [];
    const agent = await openWorkspace({
      tools: job(async ({ workspace }) => {
        workspace.write("new", new Uint8Array([255, 0]));
        workspace.remove("old");
        seen.push(
          await workspace.read("old"),
          (await workspace.list()).map(({ path }: Json) => path),
          await agent.files(),
        );
        return "ok";
      }),
    });
    await agent.put("old", "x");
    await agent.use("job", {});
    expect(seen).toEqual([null, ["new"], { old: "x" }]);
    expect(await agent.session.query({ type: "read-file", path: "new" })).toMatchObject({
      base64: "/wA=",
    });
  });

  test.each(["throw", "stop", "kill", "limit"])("are all lost with a %s", async (ending) => {
    const [started, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    const { session, steps, files, atRest, view } = await openWorkspace({
      limits: { workspaceFiles: ending === "limit" ? 1 : 10 },
      tools: job(async (call) => {
        for (const path of ["a", "b"]) call.workspace.write(path, "x");
        call.update(() => ({ changed: true }));
        started.resolve();
        await released.promise;
        if (ending === "throw") throw new Error("No.");
      }),
    });
    steps.push([["job"]]);
    await session.command({ type: "send", text: "go" });
    await session.advance(200);
    await started.promise;
    if (ending === "stop") await session.command({ type: "stop" });
    if (ending === "kill") await session.crash();
    released.resolve();
    await session.advance(200);
    await atRest();
    expect([await files(), (await view()).state]).toEqual([{}, {}]);
  });

  test("fail if a person changed the path since the step's prompt, and work in the next step", async () => {
    const { say, put, files, results } = await openWorkspace();
    const late = async () => {
      await put("f", "mine");
      return write("f", "stale");
    };
    const again = async () => {
      expect(await files()).toEqual({ f: "mine" });
      return write("f", "fresh");
    };
    await say("go", late, again);
    expect(results()[0]).toMatchObject({
      type: "error-text",
      text: expect.stringMatching(/A person has changed "f"/),
    });
    expect(await files()).toEqual({ f: "fresh" });
  });

  test("of two parallel calls to one path, only the first is made", async () => {
    const { say, files, results } = await openWorkspace();
    await say("go", [...write("f", "1"), ...write("f", "2"), ...write("g", "3")]);
    expect(results()[1]?.text).toMatch(/Another tool call has changed "f"/);
    expect(await files()).toEqual({ f: "1", g: "3" });
  });

  test.each(["blocking", "parked"])(
    "do not overwrite what a person wrote while their approval was %s",
    async (kind) => {
      const { say, put, give, view, files } = await openWorkspace({
        call: { toolApproval: { write_file: "user-approval" } },
      });
      await say("go", write("f", "stale"));
      if (kind === "parked") for (const type of ["takeover", "handback"]) await give({ type });
      await put("f", "mine");
      await give({
        type: "approve",
        approvalId: (await view()).approvals.at(-1).id,
        approved: true,
      });
      expect(await files()).toEqual({ f: "mine" });
    },
  );

  test("E7: a regeneration makes a done effect's writes again, without running it", async () => {
    let runs = 0;
    const { say, steps, give, files } = await openWorkspace({
      tools: job(({ workspace }) => workspace.write("out", `run ${++runs}`)),
    });
    const { messageId } = await say("go", [["job"]]);
    steps.push([["job"]]);
    const { receipt } = await give({ type: "regenerate", messageId });
    expect([receipt.files, await files(), runs]).toEqual([
      [{ path: "out", change: "removed" }],
      { out: "run 1" },
      1,
    ]);
  });

  test("E11: asking again runs a done effect if a file differs", async () => {
    const { crashAfter, steps, give, results } = await openWorkspace({
      tools: job(async ({ workspace }) => ((await workspace.read("fix")) ? "PASS" : "FAIL")),
    });
    await crashAfter("go", [["job"]], write("fix", "x"));
    steps.push([["job"]], [["job"]]);
    await give({ type: "continue" });
    expect(
      results()
        .slice(-2)
        .map(({ text }) => text.slice(0, 4)),
    ).toEqual(["FAIL", "PASS"]);
  });
});

describe("V3", () => {
  test("identical content is stored once, and the view holds none", async () => {
    const { put, dump, view } = await openWorkspace();
    for (const [path, text] of [
      ["a", "needle"],
      ["b", "needle"],
      ["a", "other"],
      ["a", "needle"],
    ])
      await put(path, text);
    expect(dump().match(/needle/g)).toHaveLength(1);
    expect((await view()).workspace).toEqual({ revision: 4, files: 2, bytes: 12 });
  });

  test("pruning takes the oldest files first, a branch's end last, and a named snapshot's never", async () => {
    const { say, give, steps, files, session, sql } = await openWorkspace({
      limits: { workspaceHistoryBytes: 6_000 },
    });
    const text = (letter: string) => letter.repeat(1_000);
    await say("first", write("f", text("n")));
    const named = await give({ type: "snapshot", name: "kept" });
    const { messageId } = await say("one", write("f", text("a")));
    steps.push(write("f", text("b")));
    const edited = await give({ type: "edit", messageId, text: "two" });
    const sent = [];
    for (const letter of "cdefghijkl") sent.push(await say("more", write("f", text(letter))));

    expect(sql.all("SELECT 1 FROM files").length).toBeLessThanOrEqual(7);
    const { snapshots } = await session.query({ type: "snapshots" });
    const pruned = snapshots.filter(({ status }: Json) => status === "pruned");
    expect(pruned.length).toBeGreaterThan(3);
    expect(await code(give({ type: "revert", snapshotId: pruned[0].id }))).toBe(
      "failed_precondition",
    );
    expect(await code(give({ type: "regenerate", messageId: sent[0].messageId }))).toBe(
      "failed_precondition",
    );
    expect(await files(named.id)).toEqual({ f: text("n") });
    await give({ type: "switch", messageId });
    expect(await files()).toEqual({ f: text("a") });
    await give({ type: "switch", messageId: edited.messageId });
    expect(await files()).toEqual({ f: text("l") });
  });
});

describe("V4 people's writes", () => {
  test("a stale write or removal is a conflict, and so is a file where a folder is", async () => {
    const { put, session, files, view } = await openWorkspace();
    const { version } = await put("d/f", "1", { ifVersion: null });
    await put("d/f", "2", { ifVersion: version });
    const refused = [
      put("d/f", "3", { ifVersion: version }),
      put("d/f", "3", { ifVersion: null }),
      put("other", "3", { ifVersion: "*" }),
      session.command({ type: "remove-file", path: "d/f", ifVersion: version }),
      put("d", "3"),
      put("d/f/g", "3"),
    ];
    expect(new Set(await Promise.all(refused.map(code)))).toEqual(new Set(["conflict"]));
    expect([await files(), (await view()).turns]).toEqual([{ "d/f": "2" }, []]);
  });

  test("past a limit a write is too_large, and a smaller file still fits", async () => {
    const { put } = await openWorkspace({ limits: { workspaceFiles: 2, workspaceBytes: 10 } });
    await put("a", "12345");
    await put("b", "12345");
    expect([
      await code(put("c", "")),
      await code(put("a", "123456")),
      await code(put("a", "1")),
    ]).toEqual(["too_large", "too_large", "ok"]);
  });

  test("the model is told of one that came while a call waited and was denied", async () => {
    const { put, say, give, view, given } = await openWorkspace({
      call: { toolApproval: { write_file: "user-approval" } },
    });
    await say("go", write("f", "x"));
    await put("meanwhile", "x");
    await give({ type: "approve", approvalId: (await view()).approvals[0].id, approved: false });
    expect(given()).toMatch(/People have changed[^\]]*meanwhile/);
  });

  test("the model is told of them once, at its next step, and of 50 paths at most", async () => {
    const { put, say, give, given, prompts } = await openWorkspace();
    for (let n = 0; n < 53; n++) await put(`early-${n}`, "x");
    const during = async () => {
      await put("late", "x");
      return [["list_files", { path: "none" }]];
    };
    const { messageId } = await say("go", during);
    expect(JSON.stringify(prompts[0]).match(/early-/g)).toHaveLength(50);
    expect(JSON.stringify(prompts[0])).toContain("3 more are not listed");
    expect(prompts.map((prompt) => JSON.stringify(prompt).includes("late"))).toEqual([false, true]);
    await say("again");
    expect(given().match(/\blate\b/g)).toHaveLength(1);
    await give({ type: "regenerate", messageId });
    expect([given().match(/early-/g)?.length, given().match(/\blate\b/g)?.length]).toEqual([50, 1]);
  });
});

describe("V5 going back", () => {
  test("a dry run and a receipt list every path that changes, over several pages", async () => {
    const { put, give, view, session, files } = await openWorkspace();
    for (const path of ["changed", "gone", "same"]) await put(path, "1");
    const { id: snapshotId } = await give({ type: "snapshot" });
    await put("changed", "2");
    await put("same", "2");
    await put("same", "1");
    await session.command({ type: "remove-file", path: "gone" });
    for (let n = 100; n < 350; n++) await put(`new/${n}`, "x");
    const dry = await give({ type: "revert", snapshotId, dryRun: true });
    const rest = await give({ type: "revert", snapshotId, dryRun: true, after: dry.next });
    expect((await view()).workspace.files).toBe(252);
    expect(await give({ type: "revert", snapshotId })).toEqual(dry);
    expect(dry.files.slice(0, 3)).toEqual([
      { path: "changed", change: "changed" },
      { path: "gone", change: "added" },
      { path: "new/100", change: "removed" },
    ]);
    expect([dry.files.length + rest.files.length, rest.hasMore]).toEqual([252, false]);
    expect(await files()).toEqual({ changed: "1", gone: "1", same: "1" });
  });

  test("ifSeq fails if a file has changed since the dry run", async () => {
    const { put, give, view } = await openWorkspace();
    const { seq, baseSnapshotId } = await view();
    await put("f", "x");
    expect(await code(give({ type: "revert", snapshotId: baseSnapshotId, ifSeq: seq }))).toBe(
      "failed_precondition",
    );
  });

  test.each(["edit", "regenerate", "revert"])(
    "%s keeps what a person changed last, and tells the model",
    async (type) => {
      const { crashAfter, put, give, files, say, given } = await openWorkspace();
      const { messageId } = await crashAfter("go", [
        ...write("agents", "1"),
        ...write("shared", "1"),
      ]);
      await put("shared", "2");
      const answer = await give({
        type,
        ...(type !== "revert" && { messageId }),
        ...(type === "edit" && { text: "new" }),
      });
      expect(await files()).toEqual({ shared: "2" });
      expect((answer.receipt ?? answer).files).toEqual([{ path: "agents", change: "removed" }]);
      await say("next");
      expect(given()).toMatch(/People have changed[^\]]*shared/);
    },
  );

  test.each(["edit", "regenerate", "revert"])(
    "%s keeps a person's last version of a file that the agent changed after them",
    async (type) => {
      const { crashAfter, put, give, files, say, given, session } = await openWorkspace();
      await say("start", [...write("changed", "0"), ...write("removed", "0")]);
      const meanwhile = async () => {
        for (const path of ["changed", "new"]) for (const text of ["1", "2"]) await put(path, text);
        await session.command({ type: "remove-file", path: "removed" });
        return [["list_files"]];
      };
      const overwrite = ["changed", "new", "removed"].flatMap((path) => write(path, "agent's"));
      const { messageId } = await crashAfter("go", meanwhile, overwrite, write("new", "again"));
      const answer = await give({
        type,
        ...(type !== "revert" && { messageId }),
        ...(type === "edit" && { text: "other" }),
      });
      expect(await files()).toEqual({ changed: "2", new: "2" });
      expect((answer.receipt ?? answer).files).toEqual([
        { path: "changed", change: "changed" },
        { path: "new", change: "changed" },
        { path: "removed", change: "removed" },
      ]);
      await say("next");
      expect(given()).toMatch(/People have changed[^\]]*changed[^\]]*new[^\]]*removed/);
    },
  );

  test("a file stays as it is if the person's last version of it was pruned", async () => {
    const { crashAfter, put, give, files } = await openWorkspace({
      limits: { workspaceHistoryBytes: 2 },
    });
    await put("f", "mine");
    await crashAfter("go", write("f", "mine, and more"));
    await give({ type: "revert" });
    expect(await files()).toEqual({ f: "mine, and more" });
  });

  test("editing a steer takes the files back to just before it", async () => {
    const { say, session, give, files } = await openWorkspace();
    const steered = async () => {
      await session.command({ type: "send", id: "steer", text: "also", whenBusy: "steer" });
      return write("f", "before");
    };
    await say("go", steered, write("f", "after"));
    await give({ type: "edit", messageId: "steer", text: "instead" });
    expect(await files()).toEqual({ f: "before" });
  });

  test("a turn says what it changed, and a file has its history", async () => {
    const { say, put, session, view } = await openWorkspace();
    const first = await put("f", "1");
    const { turnId } = await say("go", write("f", "2"), write("f", "3"), write("g", "1"));
    expect((await view()).turns[0].changedFiles).toBe(2);
    expect((await session.query({ type: "turn-files", turnId })).files).toMatchObject([
      { path: "f", change: "changed", previousVersion: first.version },
      { path: "g", change: "added", previousVersion: null },
    ]);
    const { changes } = await session.query({ type: "file-history", path: "f" });
    const read = async ({ version, by }: Json) => [
      (await session.query({ type: "read-file", path: "f", version })).text,
      by,
    ];
    expect(await Promise.all(changes.map(read))).toEqual([
      ["3", null],
      ["2", null],
      ["1", "ann"],
    ]);
  });
});

describe("V6", () => {
  const teams = ({ id }: Json) => ({ team: "t", operator: id === "staff" });

  test("a customer gets nothing of a workspace that is not exposed", async () => {
    const { session, view } = await openWorkspace({ teams });
    await session.as({ id: "staff" }).command({ type: "write-file", path: "f", text: "x" });
    const asked = [
      session.query({ type: "workspace" }),
      session.query({ type: "read-file", path: "f" }),
      session.command({ type: "write-file", path: "f", text: "y" }),
    ];
    expect(await Promise.all(asked.map(code))).toEqual(["forbidden", "forbidden", "forbidden"]);
    expect(await view()).not.toHaveProperty("workspace");
  });

  test("a customer reads an exposed workspace only as it stands", async () => {
    const { session, view, files } = await openWorkspace({ teams, expose: ["workspace"] });
    const staff = session.as({ id: "staff" });
    const { version } = await staff.command({ type: "write-file", path: "f", text: "old" });
    const { id: snapshotId } = await staff.command({ type: "snapshot" });
    await staff.command({ type: "write-file", path: "f", text: "new" });
    expect([await files(), (await view()).workspace.files]).toEqual([{ f: "new" }, 1]);
    const asked = [
      session.query({ type: "read-file", path: "f", version }),
      session.query({ type: "read-file", path: "f", snapshotId }),
      session.query({ type: "workspace", snapshotId }),
      session.query({ type: "file-history", path: "f" }),
      session.command({ type: "remove-file", path: "f" }),
    ];
    expect(await Promise.all(asked.map(code))).toEqual([
      "not_found",
      ...Array(4).fill("forbidden"),
    ]);
  });

  test("only an owner erases a path, and then nothing in storage has its name or any version", async () => {
    const { put, say, give, view, session, dump, files, world } = await openWorkspace();
    const { baseSnapshotId } = await view();
    const { version } = await put("passport", "secret one", { id: "first" });
    await put("other", "x");
    await say("go");
    await put("passport", "secret two");
    const { undoSnapshotId } = await give({ type: "revert", snapshotId: baseSnapshotId });
    await give({ type: "set-member", userId: "bob", role: "writer" });
    const erase = { type: "remove-file", path: "passport", erase: true };
    expect(await code(session.as({ id: "bob" }).command(erase))).toBe("forbidden");

    await give(erase);
    expect(await code(put("passport", "secret one", { id: "first" }))).toBe("conflict");
    expect(dump()).not.toMatch(new RegExp(`passport|secret|${version}`));
    await give({ type: "revert", snapshotId: undoSnapshotId });
    expect(await files()).toEqual({ other: "x" });
    await importAs(world, "copy", await exportOf(world, "test"));
    expect(await filesOf(session.other("copy"))).toEqual({ other: "x" });
  });

  test("an erased reply's files stay, and erasing the paths that its turn lists removes them", async () => {
    const { say, give, view, session, files, dump } = await openWorkspace();
    const { turnId } = await say("go", write("f", "secret one"), write("f", "secret two"));
    await give({ type: "erase", messageId: (await view()).messages.at(-1).id });
    expect(await files()).toEqual({ f: "secret two" });
    for (const { path } of (await session.query({ type: "turn-files", turnId })).files)
      await give({ type: "remove-file", path, erase: true });
    expect(dump()).not.toContain("secret");
  });

  test("a tool that read a file before it was erased does not bring it back", async () => {
    const { put, use, session, dump, files } = await openWorkspace({
      tools: job(async ({ workspace }) => {
        const text = await workspace.read("f");
        await session.command({ type: "remove-file", path: "f", erase: true });
        workspace.write("f", `${text}!`);
      }),
    });
    await put("f", "secret");
    expect((await use("job", {})).text).toMatch(/A person has erased a file/);
    expect(dump()).not.toContain("secret");
    await use("write_file", { path: "f", content: "new" });
    expect(await files()).toEqual({ f: "new" });
  });

  test("deleting the session during a turn leaves no file", async () => {
    const { put, session, steps, dump } = await openWorkspace();
    await put("f", "secret");
    steps.push(never);
    await session.command({ type: "send", text: "go" });
    await session.command({ type: "delete" });
    expect(dump()).not.toContain("secret");
  });
});

test.each<[string, (file: Json) => unknown]>([
  ["content that is missing", (file) => file.files.pop()],
  ["a change that is missing", (file) => file.workspace.shift()],
  ["a change that is its own parent", (file) => Object.assign(file.workspace[1], { parent: 2 })],
  ["a wrong previous change", (file) => Object.assign(file.workspace[1], { previous: 0 })],
  [
    "a path that leaves the workspace",
    (file) => Object.assign(file.workspace[2], { path: "../g" }),
  ],
  ["a memory that names no change", (file) => Object.assign(file.memory, { workspace: 9 })],
])("V1: an export with %s is invalid", async (_, spoil) => {
  const { put, world, session } = await openWorkspace();
  for (const [path, text] of [
    ["f", "1"],
    ["f", "2"],
    ["g", "3"],
  ])
    await put(path, text);
  const file = await exportOf(world, "test");
  spoil(file);
  expect(await code(importAs(world, "copy", file))).toBe("invalid");
  expect(await code(session.other("copy").query({ type: "view" }))).toBe("not_found");
});
