import type { ReactNode } from "react";

/** A snippet with the searched words marked, whatever their case and accents. */
export function Marked({ text, q }: { text: string; q: string }): ReactNode {
  const characters = [...text];
  const folded = characters.map(fold);
  const at = folded.join("").indexOf(fold(q));
  if (at < 0 || fold(q) === "") return text;
  // For each unit of the folded text, the index of the character that it came from.
  const origins = folded.flatMap((units, index) => Array<number>(units.length).fill(index));
  const [start, end] = [origins[at], origins[at + fold(q).length]];
  return (
    <>
      {characters.slice(0, start).join("")}
      <mark>{characters.slice(start, end).join("")}</mark>
      {end !== undefined && characters.slice(end).join("")}
    </>
  );
}

function fold(text: string): string {
  const bare = text.normalize("NFKD").replace(/\p{M}/gu, "");
  return bare.toUpperCase().toLowerCase().replaceAll("ς", "σ");
}
