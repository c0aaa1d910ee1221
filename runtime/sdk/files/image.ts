import { imageDimensionsFromData } from "npm:image-dimensions@2.6.0";
import { ToolError } from "../../core/result.ts";

/** Models' APIs refuse a longer side or more bytes, and then every later turn of that conversation too. */
const MOST = { side: 8000, bytes: 3_750_000 };
/** No model looks at more detail than this. */
const SCALED_SIDE = 2000;
/** A phone's largest photo. Scaling it takes most of a gigabyte. */
const MOST_PIXELS = 52_000_000;

interface FittedImage {
  bytes: Uint8Array;
  mimeType: string;
  /** Set if it was scaled. */
  notice?: string;
}

/** A PNG, JPEG, GIF or WebP image, scaled down if a model could not take it as it is. Errors call it by `name`. */
export async function fitImage(bytes: Uint8Array, name: string): Promise<FittedImage> {
  const damaged = () => new ToolError(`${JSON.stringify(name)} is a damaged image.`, "INVALID_INPUT");
  const size = imageDimensionsFromData(bytes);
  if (!size?.width || !size.height) throw damaged();
  const { width, height, type } = size;
  if (Math.max(width, height) <= MOST.side && bytes.length <= MOST.bytes) return { bytes, mimeType: `image/${type}` };
  const what = `${JSON.stringify(name)} has ${width} × ${height} pixels and ${bytes.length} bytes`;
  if (width * height > MOST_PIXELS) {
    throw new ToolError(`${what}. At most ${MOST_PIXELS} pixels can be scaled down. Make a smaller copy.`, "LIMIT");
  }
  const mimeType = type === "jpeg" ? "image/jpeg" : "image/png";
  const source = new Blob([bytes as Uint8Array<ArrayBuffer>]);
  // A long strip, such as the picture of a whole web page, keeps more of its length so that it stays legible.
  const scale = Math.min(1, MOST.side / Math.max(width, height), SCALED_SIDE / Math.sqrt(width * height));
  // The height follows from the width, also where a photo is turned upright.
  for (let wanted = width * scale;;) {
    const resizeWidth = Math.floor(wanted) || 1;
    const scaled = await createImageBitmap(source, { resizeWidth }).catch(() => {
      throw damaged();
    });
    const canvas = new OffscreenCanvas(scaled.width, scaled.height);
    canvas.getContext("bitmaprenderer")!.transferFromImageBitmap(scaled);
    const blob = await canvas.convertToBlob({ type: mimeType, quality: 0.85 });
    const excess = Math.max(Math.sqrt(blob.size / MOST.bytes), canvas.width / MOST.side, canvas.height / MOST.side);
    if (excess <= 1) {
      const notice = `${what}, which is too large for a model. It is shown at ${canvas.width} × ${canvas.height}.`;
      return { bytes: await blob.bytes(), mimeType, notice };
    }
    if (resizeWidth === 1) throw new ToolError(`${what}, which is too narrow to be scaled down.`, "LIMIT");
    wanted *= 0.95 / excess;
  }
}
