import { posix } from "node:path";
import { type Files, ToolError } from "toolcrib";

export const FORMATS = ["pdf", "docx", "pptx", "md"] as const;
export type Format = typeof FORMATS[number];

/** At four bytes each, these leave room for a number and an extension in a 255-byte name. */
const NAME_CHARACTERS = 56;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)$/i;

/** A path that is free, and ends in the format's extension. */
export async function destination(files: Files, format: Format, title: string, wanted?: string): Promise<string> {
  if (wanted === undefined) {
    const name = nameFrom(title);
    for (let n = 1;; n++) {
      const path = `${name}${n === 1 ? "" : `-${n}`}.${format}`;
      if (!await files.exists(path)) return path;
    }
  }
  if (await files.exists(wanted) && (await files.stat(wanted)).type === "directory") {
    const example = JSON.stringify(posix.join(wanted, `${nameFrom(title)}.${format}`));
    throw new ToolError(`${JSON.stringify(wanted)} is a folder. Name the file too, as in ${example}.`, "CONFLICT");
  }
  const path = withExtension(wanted, format);
  if (!await files.exists(path)) return path;
  const advice = "Give another path, or none to have a free name picked";
  throw new ToolError(`Nothing was written: ${JSON.stringify(path)} already exists. ${advice}.`, "CONFLICT");
}

function withExtension(path: string, format: Format): string {
  // The "2" of "plan-v1.2" is no extension.
  const extension = /\.([a-z][a-z\d]{0,7})$/i.exec(path)?.[1];
  if (extension === undefined) return `${path}.${format}`;
  if (extension.toLowerCase() === format) return path;
  const problem = `${JSON.stringify(path)} ends in .${extension}, but the format is ${format}`;
  throw new ToolError(`${problem}. End the path in .${format}, or change the format.`, "INVALID_INPUT");
}

function nameFrom(title: string): string {
  const words = title.normalize("NFC").match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? ["document"];
  const name = [...words.join("-")].slice(0, NAME_CHARACTERS).join("").replace(/-$/, "");
  return WINDOWS_DEVICE.test(name) ? `${name}-document` : name;
}
