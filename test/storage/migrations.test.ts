import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { migrateBatch } from "../../src/storage/migrate.ts";
import { nodeSql } from "../../src/testing/node-sql.ts";
import { openSession } from "../support/agent.ts";
import { FILE_TEXT, openBusyAgent } from "./busy-session.ts";

const read = (name) => readFileSync(new URL(name, import.meta.url));
const busy = JSON.parse(gunzipSync(read("busy-2.json.gz")).toString());
const [format1, format2] = [1, 2].map((format) =>
  JSON.parse(read(`format-${format}.json`).toString()),
);

function restored(statements) {
  const sql = nodeSql();
  for (const statement of statements) sql.all(statement);
  return sql;
}

/** The tables with their columns and rows, and the names of the indexes. */
function contentsOf(sql, withRows = true) {
  return sql
    .all("SELECT type, name FROM sqlite_master WHERE sql IS NOT NULL ORDER BY name")
    .map(({ type, name }) => {
      const columns = sql.all(`SELECT name FROM pragma_${type}_info('${name}') ORDER BY name`);
      return {
        name,
        columns,
        rows: withRows && type === "table" && sql.all(`SELECT * FROM ${name}`),
      };
    });
}

describe.each([
  ["format 1, waiting", format1.waiting.sql],
  ["format 1, running", format1.running.sql],
  ["format 2, waiting", format2.waiting.sql],
  ["format 2, busy", busy.sql],
])("L7: %s", (_, statements) => {
  const whole = restored(statements);
  while (migrateBatch(whole));

  test("ends with the tables of a new session", async () => {
    const { sql } = await openSession({ reply: async function* () {} });
    expect(contentsOf(whole, false)).toEqual(contentsOf(sql, false));
  });

  test("ends the same if it is killed at every statement of every batch", () => {
    const sql = restored(statements);
    let [allowed, left, kills] = [0, 0, 0];
    const dying = {
      ...sql,
      all(query, ...values) {
        if (left-- === 0) throw new Error("Killed.");
        return sql.all(query, ...values);
      },
    };
    for (let isDone = false; !isDone; ) {
      try {
        left = allowed++;
        isDone = !migrateBatch(dying);
        allowed = 0;
      } catch (error) {
        expect(error.message).toBe("Killed.");
        kills++;
      }
    }
    expect(kills).toBeGreaterThan(10);
    expect(contentsOf(sql)).toEqual(contentsOf(whole));
  });
});

describe("L7: a busy session of format 2", () => {
  const open = () => openBusyAgent({ restore: busy.sql, now: busy.now });

  test("opens with the view that it had, and its name is hidden from the customer", async () => {
    const { view, staff } = await open();
    expect(await view(staff)).toEqual({ ...busy.view, activity: null, waits: [] });
    expect((await view()).title).toBe("My order is A-17");
  });

  test("goes on with its decided approval, its queue, its schedule and its open approval", async () => {
    const agent = await open();
    const { staff, ran } = agent;
    await agent.give({ type: "keep" }, staff);
    const { turns } = await staff.until(
      ({ schedules, status }) => schedules.length === 0 && status === "idle",
    );
    expect([ran, turns.slice(-4).map(({ outcome }) => outcome)]).toEqual([
      ["refund"],
      ["crashed", "completed", "completed", "completed"],
    ]);
    expect(agent.given()).toMatch(
      /The order is A-17\..*Ship it.*has been decided.*Queued.*Follow up/,
    );
    const { id } = busy.view.approvals.find(({ parked }) => parked);
    await agent.give({ type: "approve", approvalId: id, approved: true }, staff);
    const { effects } = await staff.query({ type: "effects" });
    expect(effects.flatMap(({ tool, input }) => (tool === "refund" ? input.cents : []))).toEqual([
      1, 2, 3,
    ]);
  });

  test("regenerates the turn of a decision without running its call again", async () => {
    const agent = await open();
    const reply = busy.view.messages.find(({ parts }) =>
      parts.some(({ output }) => output === "refunded"),
    );
    await agent.give({ type: "regenerate", messageId: reply.id }, agent.staff);
    // The second refund was approved and had yet to run, so it follows.
    const [regenerated, next] = agent.results().slice(-2);
    expect([regenerated.text, next.text]).toEqual([
      expect.stringMatching(/^refunded.*did not run/s),
      "refunded",
    ]);
    expect(agent.ran).toEqual(["refund"]);
  });

  test("keeps its file", async () => {
    const { sql, view } = await open();
    await view();
    const pieces = sql.all("SELECT bytes FROM file_pieces ORDER BY number");
    expect(Buffer.concat(pieces.map(({ bytes }) => bytes)).toString()).toBe(FILE_TEXT);
  });
});
