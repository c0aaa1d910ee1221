import { posix } from "node:path";
import { imageDimensionsFromData } from "npm:image-dimensions@2.6.0";
import { type ToolContext, ToolError } from "toolcrib";
import type { Block, Picture, Span } from "./blocks.ts";

type Files = ToolContext["files"];

const IMAGE_NAME = /\.(png|jpe?g|gif|webp)$/i;
const MOST_PIXELS = 52_000_000;
const MOST_BYTES = 48 * 1024 * 1024;
/** Enough to print across a page. */
const KEPT_PIXELS = 4_000_000;
const POINTS_PER_PIXEL = 0.75;
const MOST_NAMED = 10;

/** The same words for a file that is missing and for one that is closed, so that they tell nothing of the latter. */
const NOT_FOUND = "there is no such file in the workspace that may be read";

/** Gives each image in a paragraph a block of its own. One that cannot be embedded stays as its description. */
export async function withImages(
  blocks: Block[],
  files: Files | undefined,
  folder: string,
): Promise<{ blocks: Block[]; warnings: string[] }> {
  const loader = files && new ImageLoader(files, folder);
  const problems = new Map<string, string>();
  const result: Block[] = [];
  for (const block of blocks) {
    if (block.kind !== "paragraph" || !block.spans.some(({ image }) => image)) {
      const spans = block.kind === "table" ? block.rows.flat(2) : "spans" in block ? block.spans : [];
      for (const { image } of spans) if (image) problems.set(image.source, "it is in a table or a heading");
      result.push(block);
      continue;
    }
    let { marker } = block;
    let spans: Span[] = [];
    const endParagraph = () => {
      if (marker || spans.some(({ text }) => text.trim())) result.push({ ...block, spans, marker });
      [marker, spans] = [undefined, []];
    };
    for (const span of block.spans) {
      const picture = span.image && (await loader?.load(span.image.source) ?? NOT_FOUND);
      if (typeof picture !== "object") {
        if (picture) problems.set(span.image!.source, picture);
        spans.push(spans.length === 0 ? { ...span, text: span.text.trimStart() } : span);
        continue;
      }
      endParagraph();
      const scale = span.image!.width ? span.image!.width * POINTS_PER_PIXEL / picture.width : 1;
      const sized = { ...picture, width: picture.width * scale, height: picture.height * scale };
      result.push({ ...block, kind: "image", picture: sized, description: span.text.slice(1, -1) });
    }
    endParagraph();
  }
  const warnings = [...problems].slice(0, MOST_NAMED).map(([source, why]) =>
    `${JSON.stringify(source.slice(0, 200))} is shown as its description, since ${why}.`
  );
  if (problems.size > MOST_NAMED) warnings.push(`So are ${problems.size - MOST_NAMED} more images.`);
  return { blocks: result, warnings };
}

class ImageLoader {
  readonly #loaded = new Map<string, Picture | string>();
  #byName?: Map<string, string[]>;
  #bytes = 0;

  constructor(private readonly files: Files, private readonly folder: string) {}

  /** The picture, or a clause that says why there is none. */
  async load(source: string): Promise<Picture | string> {
    if (/^([a-z][a-z\d+.-]+:|\/\/)/i.test(source)) return "only files in the workspace are embedded";
    if (!IMAGE_NAME.test(source)) return "only PNG, JPEG, GIF and WebP files are embedded";
    if (this.#bytes > MOST_BYTES) return "the images before it are too large in all";
    const picture = this.#loaded.get(source) ?? await this.#read(source);
    this.#loaded.set(source, picture);
    if (typeof picture === "object") this.#bytes += picture.bytes.length;
    return picture;
  }

  /** Looks beside the document, then from the workspace's root, and then anywhere, as a vault does. */
  async #read(source: string): Promise<Picture | string> {
    const near = [posix.join(this.folder, source), posix.join(".", source), source];
    const bytes = await this.#firstOf(near) ?? await this.#firstOf(await this.#endingIn(source));
    return bytes ? await pictureOf(bytes) : NOT_FOUND;
  }

  async #firstOf(paths: string[]): Promise<Uint8Array | undefined> {
    for (const path of paths) {
      try {
        const { path: found } = await this.files.stat(path);
        if ((await this.files.readable([found])).length > 0) return await this.files.read(found);
      } catch (error) {
        if (!(error instanceof ToolError)) throw error;
      }
    }
  }

  /** The shortest first. */
  async #endingIn(source: string): Promise<string[]> {
    const fold = (path: string) => path.normalize("NFC").toLowerCase();
    if (!this.#byName) {
      const paths: string[] = [];
      const filter = ({ name }: { name: string }) => !name.startsWith(".") && name !== "node_modules";
      for await (const { path } of this.files.walk(".", { filter })) if (IMAGE_NAME.test(path)) paths.push(path);
      this.#byName = Map.groupBy(paths, (path) => fold(posix.basename(path)));
    }
    const named = this.#byName.get(fold(posix.basename(source))) ?? [];
    return named.filter((path) => `/${fold(path)}`.endsWith(`/${fold(source)}`)).sort((a, b) => a.length - b.length);
  }
}

/** Every image is encoded again. That turns a photo upright, drops where it was taken, and finds a damaged file. */
async function pictureOf(bytes: Uint8Array): Promise<Picture | string> {
  const size = imageDimensionsFromData(bytes);
  if (!size) return "it is damaged";
  const pixels = size.width * size.height;
  if (pixels > MOST_PIXELS) return `it has more than ${MOST_PIXELS} pixels`;
  const options = pixels > KEPT_PIXELS ? { resizeWidth: Math.ceil(size.width * Math.sqrt(KEPT_PIXELS / pixels)) } : {};
  const bitmap = await createImageBitmap(new Blob([bytes as Uint8Array<ArrayBuffer>]), options).catch(() => {});
  if (!bitmap) return "it is damaged";
  const canvas = new OffscreenCanvas(bitmap.width, bitmap.height);
  canvas.getContext("bitmaprenderer")!.transferFromImageBitmap(bitmap);
  const type = size.type === "jpeg" ? "jpeg" : "png";
  const blob = await canvas.convertToBlob({ type: `image/${type}`, quality: 0.9 });
  const [width, height] = [canvas.width * POINTS_PER_PIXEL, canvas.height * POINTS_PER_PIXEL];
  return { bytes: await blob.bytes(), type, width, height };
}
