import type { Part } from "stet/client";
import { newId } from "../new-id.ts";

export type FilePart = Extract<Part, { type: "file" }>;
export type Attachment = FilePart & { key: string; bytes: number };

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** Base64 adds a third, so this much still leaves room for text in an input's 8 MB. */
export const IMAGES_MB = 5;

export function attachmentOf(part: FilePart): Attachment {
  return { ...part, key: newId(), bytes: part.url.length * 0.75 };
}

/** Reads images to go beside those already `attached`. Throws if any of them cannot. */
export async function readImages(files: File[], attached: Attachment[]): Promise<Attachment[]> {
  const unfit = files.find(({ type }) => !IMAGE_TYPES.includes(type));
  if (unfit) throw new Error(`${unfit.name} is not a PNG, JPEG, GIF or WebP image.`);
  const sizes = [...files.map(({ size }) => size), ...attached.map(({ bytes }) => bytes)];
  if (sizes.reduce((sum, size) => sum + size, 0) > IMAGES_MB * 1024 * 1024) {
    throw new Error(`One message can carry up to ${IMAGES_MB} MB of images.`);
  }
  return Promise.all(files.map(readImage));
}

function readImage(file: File): Promise<Attachment> {
  const { type: mediaType, name: filename, size: bytes } = file;
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({
        type: "file",
        mediaType,
        filename,
        key: newId(),
        bytes,
        url: reader.result as string,
      });
    reader.onerror = () => reject(new Error(`${filename} could not be read.`));
    reader.readAsDataURL(file);
  });
}
