import { Archive, targetOf } from "./archive.ts";
import type { OpenDocument } from "./document.ts";

/** By the folder that the main part is in. */
const READERS = new Map([
  ["word", async () => (await import("./docx.ts")).read],
  ["ppt", async () => (await import("./pptx.ts")).read],
  ["xl", async () => (await import("./xlsx.ts")).read],
]);

export async function open(bytes: Uint8Array): Promise<OpenDocument | undefined> {
  const archive = await Archive.open(bytes);
  const main = targetOf(await archive.relationships(""), "officeDocument");
  const read = main?.endsWith(".xml") && await READERS.get(main.split("/")[0])?.();
  if (!read) return undefined;
  return { ...await read(archive, main!), warnings: new Set(), [Symbol.asyncDispose]: () => Promise.resolve() };
}
