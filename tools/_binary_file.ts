import { type Files, ToolError, withContent } from "toolcrib";

/** The most media that one result may carry, less room for the JSON around it. */
const IMAGE_BYTES = 8 * 1024 * 1024 - 1024;

const SIGNATURES: [mimeType: string, start: RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
  ["application/pdf", /^255044462d/],
  ["application/zip", /^504b0304/],
  ["application/gzip", /^1f8b/],
];

/** The result for a file that is not text: the image, or else an error that says what the file is. */
export async function readBinary(files: Files, path: string, hash: string | undefined) {
  const start = (await files.read(path, { limit: 12 })).toHex();
  const mimeType = SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
  const { size } = await files.stat(path);
  const isImage = mimeType?.startsWith("image/");
  if (mimeType && isImage && size <= IMAGE_BYTES) {
    const data = (await files.read(path)).toBase64();
    return withContent({ path, mimeType, bytes: size, hash }, { type: "image", data, mimeType });
  }
  const what = `${JSON.stringify(path)} is binary (${mimeType ?? "or text in an unknown encoding"}, ${size} bytes).`;
  if (isImage) throw new ToolError(`${what} An image may have at most ${IMAGE_BYTES} bytes.`, "LIMIT");
  throw new ToolError(`${what} read_file reads text, and PNG, JPEG, GIF and WebP images.`, "INVALID_INPUT");
}
