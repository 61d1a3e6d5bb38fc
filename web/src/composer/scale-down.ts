/** More than any provider looks at. The bound is on area, so that a long screenshot stays legible. */
const PIXELS = 2048 * 2048;
/** The longest side, and the most bytes, that every provider takes. */
const SIDE_PIXELS = 8000;
const BYTES = 3.5 * 2 ** 20;

const QUALITY = 0.85;
const STILL_IMAGE = /^image\/(jpeg|png|webp)$/;

/** A large photo at a size that models take, upright. Any other file comes back as it is. */
export async function scaledDown(file: File): Promise<File> {
  if (!STILL_IMAGE.test(file.type)) return file;
  const image = await createImageBitmap(file).catch(() => null);
  if (!image) return file;
  try {
    const { width, height } = image;
    const scale = Math.min(
      1,
      Math.sqrt(PIXELS / (width * height)),
      SIDE_PIXELS / Math.max(width, height),
    );
    if (scale === 1 && file.size <= BYTES) return file;
    const same = await drawn(image, scale, file.type);
    if (same.size <= BYTES) return new File([same], file.name, { type: same.type });
    const name = `${file.name.replace(/\.\w+$/, "")}.jpg`;
    return new File([await drawn(image, scale, "image/jpeg")], name, { type: "image/jpeg" });
  } finally {
    image.close();
  }
}

function drawn(image: ImageBitmap, scale: number, type: string): Promise<Blob> {
  const scaled = (pixels: number): number => Math.max(1, Math.floor(pixels * scale));
  const canvas = new OffscreenCanvas(scaled(image.width), scaled(image.height));
  const context = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
  if (type === "image/jpeg") {
    // JPEG has no transparency, and would turn it black.
    context.fillStyle = "white";
    context.fillRect(0, 0, canvas.width, canvas.height);
  }
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type, quality: QUALITY });
}
