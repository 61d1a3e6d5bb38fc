import { expect, test } from "vitest";
import { mergeTables } from "../../bench/report/merge.ts";

const table = (...rows) => ["| Work | Measured |", "| --- | --- |", ...rows].join("\n");

test("a run of some workloads replaces their rows in place, and dates the others", () => {
  const old = `\n\n${table("| Open | 1 |", "| Send (warm) | 2 |")}\n\n`;
  expect(mergeTables(old, table("| Fork | 4 |", "| Open | 3 |"), "2026-12-30")).toBe(
    table("| Open | 3 |", "| Send (warm) (measured on 2026-12-30) | 2 |", "| Fork | 4 |"),
  );
});

test("a row keeps its first date until it is measured again", () => {
  const dated = mergeTables(table("| Open | 1 |"), "", "2026-12-30");
  expect(mergeTables(dated, "", "2027-01-02")).toBe(table("| Open (measured on 2026-12-30) | 1 |"));
  expect(mergeTables(dated, table("| Open | 2 |"), "2027-01-02")).toBe(table("| Open | 2 |"));
});

test("a row from the same day gets no date, and an empty block takes the fresh table", () => {
  expect(mergeTables(table("| Open | 1 |"), "", null)).toBe(table("| Open | 1 |"));
  expect(mergeTables("\n\n", table("| Open | 1 |"), "2026-12-30")).toBe(table("| Open | 1 |"));
});
