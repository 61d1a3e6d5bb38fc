import type { Part } from "stet/client";
import { newId } from "../new-id.ts";
import { sizeOf } from "../wording.ts";
import { scaledDown } from "./scale-down.ts";

export type FilePart = Extract<Part, { type: "file" }>;

/** A part of a message that is not sent yet. A `File` becomes a part by being uploaded. */
export type UnsentPart = Part | File;

export interface Attachment {
  key: string;
  file: FilePart | File;
}

/** The server's default limit. It is checked here too, so that nobody waits to be refused. */
export const FILE_BYTES = 50 * 2 ** 20;
/** As many as one prompt holds by default. */
const MESSAGE_FILES = 20;

export function isUploaded(part: UnsentPart): part is Part {
  return !(part instanceof File);
}

export function attachmentOf(file: FilePart | File): Attachment {
  return { key: newId(), file };
}

export function fileName(file: FilePart | File): string {
  return (file instanceof File ? file.name : file.filename) || "File";
}

/** Readies a file to go beside `others` more. It throws, in plain words, if it cannot. */
export async function readAttachment(given: File, others: number): Promise<Attachment> {
  const { name } = given;
  if (others >= MESSAGE_FILES) {
    throw new Error(`${name} does not fit: one message can carry ${MESSAGE_FILES} files.`);
  }
  const file = await scaledDown(given);
  if (file.size > FILE_BYTES) {
    throw new Error(`${name} is over ${sizeOf(FILE_BYTES)}, the most that one file can be.`);
  }
  // A copy, since the file on disk may change or go before the message is sent.
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${name} could not be read. If it is a folder, attach the files in it.`);
  });
  if (bytes.byteLength === 0) throw new Error(`${name} is empty.`);
  return attachmentOf(new File([bytes], file.name, { type: file.type }));
}
