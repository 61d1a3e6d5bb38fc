import { piecesOf } from "../../src/core/files/pieces.ts";
import { dataUrl, idOf, noise } from "../support/files.ts";
import type { Machine } from "./machine.ts";
import type { World } from "./world.ts";

/** Few, so that messages share them. The workspace's files have other sizes. */
const SIZES = [100, 150, 200];
const FILES = SIZES.map((bytes) => dataUrl(noise(bytes), "application/zip"));

/** The text of a send or an edit. One in five comes with a file. */
export function inputOf(id: string, text: string): object {
  const number = Number(id.slice(1));
  if (number % 5 !== 0 || text.trim() === "") return { text };
  const file = { type: "data-scan", data: FILES[number % FILES.length] };
  return { parts: [{ type: "text", text }, file] };
}

/** F1, F3. At rest a session stores the files that its inputs name, each whole, and no others. */
export function checkFiles(world: World, { disk, auditor }: Machine): void {
  const all = (query: string) => disk.database.all<Record<string, string>>(query);
  if (all("SELECT 1 FROM sqlite_master WHERE name = 'files'").length === 0) return;
  const rows = JSON.stringify(all("SELECT body FROM entries UNION ALL SELECT body FROM inputs"));
  world.check(!rows.includes(";base64,"), "F1: a row holds a file inline.");
  const named = [...new Set(rows.match(/(?<=stet-file:)\w+-\d+/g))].sort();
  const stored = all("SELECT id FROM files ORDER BY id").map(({ id }) => id);
  const attached = stored.filter((id) => SIZES.includes(Number(id.split("-")[1])));
  world.checkEqual(attached, named, "F3: a file is kept for as long as it is used, and no longer.");
  const strays = all(
    "SELECT 1 FROM file_pieces WHERE first_id NOT IN (SELECT first_id FROM files)",
  );
  world.checkEqual(strays, [], "F3: no piece outlives its file.");
  for (const id of stored) {
    const bytes = Buffer.concat([...piecesOf(auditor.load().records, id)]);
    world.checkEqual(idOf(bytes), id, "F1: a file is whole.");
    world.count("seen: file checked");
  }
}
