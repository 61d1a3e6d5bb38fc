import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { sizeOf } from "../wording.ts";
import { type Attachment, fileName } from "./attachments.ts";

/** The server's default limit on the files of one prompt. */
const PROMPT_FILE_BYTES = 12 * 2 ** 20;

/** Says before the send that the model will not get every file, and which are the cause. */
export function Oversize({ attachments }: { attachments: Attachment[] }): ReactNode {
  const files = attachments.flatMap(({ file }) => (file instanceof File ? file : []));
  const total = files.reduce((sum, { size }) => sum + size, 0);
  if (total <= PROMPT_FILE_BYTES) return null;
  const limit = sizeOf(PROMPT_FILE_BYTES);
  const named = (some: File[]): string =>
    some.map((file) => `${fileName(file)} (${sizeOf(file.size)})`).join(", ");
  const tooLarge = files.filter(({ size }) => size > PROMPT_FILE_BYTES);
  const largest = files.toSorted((a, b) => b.size - a.size).slice(0, 1);
  return (
    <p className="oversize" role="status">
      <TriangleAlert />
      {tooLarge.length > 0
        ? `The model takes files of up to ${limit}, so it will not get ${named(tooLarge)}.`
        : `The model takes ${limit} of files at once, and these are ${sizeOf(total)}, so some would be left out. Send ${named(largest)} in a message of its own.`}
    </p>
  );
}
