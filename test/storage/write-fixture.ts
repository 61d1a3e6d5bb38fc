// Writes the busy session's fixture for the present format. A released fixture is never written again.
import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { startExport } from "../../src/engine/transfer.ts";
import { FORMAT } from "../../src/storage/schema.ts";
import type { Json } from "../support/caller.ts";
import { fillBusySession, OPERATOR } from "./busy-session.ts";

function literal(value: unknown): string {
  if (value instanceof Uint8Array) return `X'${Buffer.from(value).toString("hex")}'`;
  return typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : `${value}`;
}

const { sql, staff, world, view } = await fillBusySession();
const statements = sql
  .all<Json>("SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL")
  .flatMap(({ type, name, sql: create }) => {
    const rows = type === "table" ? sql.all<Json>(`SELECT * FROM ${name}`) : [];
    const values = rows.map((row) => Object.values(row).map(literal));
    return [create, ...values.map((row) => `INSERT INTO ${name} VALUES (${row})`)];
  });
const exported = await world.objectOf("test").enter((engine) => {
  const next = startExport(engine, { user: OPERATOR });
  const pieces = [];
  for (let piece = next(); piece; piece = next()) pieces.push(piece);
  return JSON.parse(Buffer.concat(pieces).toString());
});
const fixture = { now: staff.now(), view: await view(staff), sql: statements, exported };
writeFileSync(
  new URL(`busy-${FORMAT}.json.gz`, import.meta.url),
  gzipSync(JSON.stringify(fixture)),
);
