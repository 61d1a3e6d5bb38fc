import { type Part, type Snapshot, StetError } from "stet/client";

const EXCERPT_CHARS = 200;
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** A failure in plain words. The server's own are kept wherever they are meant for people. */
export function wordsOf(error: unknown): string {
  if (!(error instanceof StetError)) return (error as Error).message;
  if (error.code === "unavailable") {
    return "Stet could not be reached. Check your connection, and try again.";
  }
  if (error.code === "unauthenticated") return "You are no longer signed in.";
  return error.message;
}

export function sizeOf(bytes: number): string {
  if (bytes < 2 ** 10) return `${bytes} B`;
  if (bytes < 2 ** 20) return `${Math.ceil(bytes / 2 ** 10)} KB`;
  return `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}

/** In whole seconds, rounded down. */
export function durationOf(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  if (seconds < 100) return `${seconds} s`;
  return minutes < 60
    ? `${minutes} min ${seconds % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** The date is left out for today. */
export function timeOf(ms: number): string {
  const isToday = new Date(ms).toDateString() === new Date().toDateString();
  return (isToday ? CLOCK : CALENDAR).format(ms);
}

export function titleOf({ title }: { title: string | null }): string {
  return title ?? "Untitled session";
}

export function textOf(parts: Part[]): string {
  return parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
}

/** One line that stands for an input in a list. */
export function excerptOf(parts: Part[]): string {
  if (parts.length === 0) return "(Erased)";
  const text = textOf(parts);
  const files = parts.filter(({ type }) => type === "file").length;
  const start = text.length > EXCERPT_CHARS ? `${text.slice(0, EXCERPT_CHARS)}…` : text;
  return (
    [start, files > 0 && `(${count(files, "attachment")})`].filter(Boolean).join(" ") || "Data"
  );
}

export function snapshotName({ name, afterMessageId, createdAt }: Snapshot): string {
  if (name !== null) return `“${name}”`;
  return afterMessageId === null
    ? "the start of the session"
    : `the snapshot of ${timeOf(createdAt)}`;
}
