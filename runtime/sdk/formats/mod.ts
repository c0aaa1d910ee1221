// "toolcrib/formats": reads PDF and Office files as text, and writes text in older encodings.
import { ToolError } from "toolcrib";
import type { OpenDocument } from "./document.ts";
import type * as Encode from "./encode.ts";
import type * as Office from "./office.ts";
import type * as Pdf from "./pdf.ts";

export type { OpenDocument };

/**
 * Opens a PDF, docx, pptx or xlsx file, by its bytes. Gives `undefined` for another kind of ZIP file. Errors call the
 * file by `name`.
 */
export async function openDocument(bytes: Uint8Array, name: string): Promise<OpenDocument | undefined> {
  const isZip = bytes[0] === 0x50 && bytes[1] === 0x4b;
  const { open }: typeof Office | typeof Pdf = await load(isZip ? "./office.ts" : "./pdf.ts");
  const fail = (error: unknown): never => {
    const file = JSON.stringify(name);
    if (error instanceof ToolError) throw new ToolError(`${file} cannot be read: ${error.message}`, error.code);
    const cause = (error instanceof Error ? error.message : String(error)).slice(0, 200).replace(/\.$/, "");
    throw new ToolError(`${file} is damaged, and cannot be read: ${cause}.`, "INVALID_INPUT");
  };
  const document = await open(bytes).catch(fail);
  return document && {
    ...document,
    async *text(page) {
      try {
        yield* document.text(page);
      } catch (error) {
        fail(error);
      }
    },
  };
}

/**
 * The bytes for `text`, to replace `old`, which is in `encoding`. A byte order mark is kept. Throws if the encoding
 * lacks a character, or if what was not edited would not keep its bytes.
 */
export async function encodeLike(old: Uint8Array, text: string, encoding: string): Promise<Uint8Array> {
  const { encodeLike }: typeof Encode = await load("./encode.ts");
  return encodeLike(old, text, encoding);
}

/**
 * A built-in tool starts without this library's packages. On this error, the host runs the call again with them. The
 * file is not named by a literal, since Deno would then look for its packages as soon as this module is imported.
 */
function load(file: string) {
  const message: string | undefined = Reflect.get(globalThis, Symbol.for("toolcrib.lacksPackages"));
  if (message) throw new ToolError(message);
  return import(file);
}
