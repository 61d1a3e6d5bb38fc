import * as fc from "fast-check";
import { expect, test } from "vitest";
import { never } from "../../support/agent.ts";
import type { Json } from "../../support/json.ts";
import { filesOf, openWorkspace } from "./agent.ts";
import { exportOf, importAs } from "./copies.ts";

/** A removal has no text. Each write is a new object, so identity says whether a history holds it. */
interface Version {
  text: string | null;
  byPerson: boolean;
  earlier: Set<Version>;
}

type Files = Map<string, Version>;

interface Point {
  files: Files;
  inputs: string[];
}

const path = fc.constantFrom("a", "b", "d/c", "d/é");
const change = fc.tuple(path, fc.constantFrom("", "1", "2\r\n", "three", null));
const changes = fc.array(change, { maxLength: 2 });
const action = fc.record({
  type: fc.constantFrom(
    ..."turn turn turn put put kill kill revert revert edit edit regenerate switch switch fork export erase".split(
      " ",
    ),
  ),
  change,
  changes,
  pick: fc.nat(),
});

const textsOf = (files: Files) =>
  Object.fromEntries(
    [...files].flatMap(([path, { text }]) => (text === null ? [] : [[path, text]])),
  );

/** Plays actions on a session, and on plain maps beside it. */
async function play(
  actions: Json[],
  limits: object,
  counts: Record<string, number>,
): Promise<void> {
  const { world, steps, ...agent } = await openWorkspace({ limits });
  let [session, id] = [agent.session, "test"];
  let now: Point = { files: new Map(), inputs: [] };
  let snapshots = new Map<string, Point>();
  /** Where each input's turn began, and each point that the session has left, oldest first. */
  let starts = new Map<string, Point>();
  let left: Point[] = [];
  const points = () => [now, ...snapshots.values(), ...starts.values(), ...left];

  /** The contents that were stored when the session last went back. */
  let kept: string[] = [];

  const count = (what: string) => Object.assign(counts, { [what]: (counts[what] ?? 0) + 1 });
  const give = (command: Json) => agent.give(command, session);
  /** Null if what the command goes back to was pruned. */
  function goBack(command: Json) {
    const stored = world.objectOf(id).sql.all("SELECT bytes FROM file_pieces");
    kept = stored.map(({ bytes }: Json) => Buffer.from(bytes).toString());
    return give(command).catch((error) => {
      expect([error.code, limits]).toEqual(["failed_precondition", SMALL]);
      count("pruned");
      steps.length = 0;
      return null;
    });
  }

  function set([path, text]: [string, string | null], byPerson: boolean): void {
    const old = now.files.get(path);
    if ((old?.text ?? null) === text) return;
    const earlier = new Set(old ? [...old.earlier, old] : []);
    now = { ...now, files: new Map(now.files).set(path, { text, byPerson, earlier }) };
  }

  function script(changes: [string, string | null][]): void {
    for (const [path, content] of changes) {
      steps.push([
        content === null ? ["delete_file", { path }] : ["write_file", { path, content }],
      ]);
    }
  }

  function move(to: Point, receipt: Json, keepsPeople: boolean): void {
    const from = now;
    left.push(from);
    snapshots.set(receipt.undoSnapshotId, from);
    now = to;
    for (const [path, file] of keepsPeople ? from.files : []) {
      const there = to.files.get(path);
      const last = [...file.earlier, file].findLast(({ byPerson }) => byPerson);
      if (last && there !== last && !there?.earlier.has(last)) {
        const isPruned = last.text !== null && !kept.includes(last.text);
        set([path, (isPruned ? file : last).text], true);
        count("kept");
      }
    }
    const [a, b] = [textsOf(from.files), textsOf(now.files)];
    const differing = Object.keys({ ...a, ...b }).filter((path) => a[path] !== b[path]);
    expect(receipt.files.map(({ path }: Json) => path)).toEqual(differing.sort());
  }

  function ran(messageId: string, changes: Json[], start = now): void {
    starts.set(messageId, start);
    now = { ...now, inputs: [...start.inputs, messageId] };
    for (const change of changes) set(change, false);
  }

  async function put([path, text]: [string, string | null]): Promise<void> {
    if (text !== null) await give({ type: "write-file", path, text });
    else if (path in textsOf(now.files)) await give({ type: "remove-file", path });
    set([path, text], true);
  }

  async function check(): Promise<void> {
    const texts = textsOf(now.files);
    expect(await filesOf(session)).toEqual(texts);
    const view = await agent.view(session);
    expect(view.workspace?.files ?? 0).toBe(Object.keys(texts).length);
    if (!snapshots.has(view.baseSnapshotId)) snapshots.set(view.baseSnapshotId, now);
    const { sql } = world.objectOf(id);
    const ids = (query: string) => sql.all(`${query} ORDER BY 1`).flatMap(Object.values);
    const stored = ids("SELECT id FROM files");
    expect(ids("SELECT file_id FROM file_holders")).toEqual(stored);
    expect(ids("SELECT first_id FROM file_pieces")).toEqual(stored);
    const named = ids("SELECT DISTINCT version FROM workspace_changes WHERE version IS NOT NULL");
    expect(limits === SMALL ? named.filter((version) => stored.includes(version)) : named).toEqual(
      stored,
    );
  }

  await check();
  for (const [index, { type, change, changes, pick }] of actions.entries()) {
    const one = <T>(items: Iterable<T>): T => [...items].at(-1 - (pick % [...items].length)) as T;
    const [messageId, snapshotId] = [one(starts.keys()), one(snapshots.keys())];
    const snapshot = snapshots.get(snapshotId) as Point;
    if (type === "put") await put(change);
    else if (type === "turn") {
      script(changes);
      ran((await give({ type: "send", text: "go" })).messageId, changes);
    } else if (type === "kill") {
      const base = snapshots.get((await agent.view(session)).baseSnapshotId) as Point;
      script(changes);
      steps.push(never);
      ran((await session.command({ type: "send", text: "go" })).messageId, changes);
      await session.until(() => steps.length === 0);
      await session.crash();
      await put(change);
      if (pick % 3 === 0) move(base, await goBack({ type: "revert" }), true);
      else await give({ type: pick % 3 === 1 ? "keep" : "continue" });
    } else if (type === "revert") {
      const receipt = await goBack({ type, snapshotId });
      if (receipt) move(snapshot, receipt, false);
    } else if (type === "fork") {
      if (!(await goBack({ type, snapshotId, sessionId: `copy-${index}` }))) continue;
      [id, now, snapshots, left] = [`copy-${index}`, snapshot, new Map(), []];
      starts = new Map([...starts].filter(([input]) => now.inputs.includes(input)));
    } else if (type === "export") {
      await importAs(world, `copy-${index}`, await exportOf(world, id));
      id = `copy-${index}`;
    } else if (type === "erase") {
      await give({ type: "remove-file", path: change[0], erase: true }).catch(({ code }) =>
        expect(code).toBe("not_found"),
      );
      for (const { files } of points()) files.delete(change[0]);
    } else if (messageId === undefined) continue;
    else if (type === "switch") {
      const receipt = await goBack({ type, messageId });
      const end = [...left, now].findLast(({ inputs }) => inputs.includes(messageId));
      if (receipt) move(end as Point, receipt, false);
    } else {
      script(changes);
      const answer = await goBack({ type, messageId, ...(type === "edit" && { text: "new" }) });
      if (!answer) continue;
      const start = starts.get(messageId) as Point;
      move(start, answer.receipt, true);
      ran(answer.messageId, changes, type === "edit" ? now : start);
    }
    count(type);
    session = session.other(id);
    await check();
  }
  for (const [snapshotId, { files }] of snapshots) {
    const found = await filesOf(session, snapshotId).catch(({ code }) => code);
    if (found !== "failed_precondition" || limits !== SMALL) expect(found).toEqual(textsOf(files));
  }
}

const SMALL = { workspaceHistoryBytes: 2 };

test.each([
  ["default limits", {}, []],
  ["pruning", SMALL, ["pruned"]],
])(
  "V1: under %s the workspace equals a plain map, and no stored file is missing or orphaned",
  async (_, limits, more) => {
    const counts = {};
    await fc.assert(
      fc.asyncProperty(fc.array(action, { minLength: 8, maxLength: 30, size: "max" }), (actions) =>
        play(actions, limits, counts),
      ),
      { seed: 20_270_102, numRuns: Number(process.env.RUNS ?? 15) },
    );
    const kinds = "turn put kill revert edit regenerate switch fork export erase kept".split(" ");
    expect(Object.keys(counts).sort()).toEqual([...kinds, ...more].sort());
  },
);
