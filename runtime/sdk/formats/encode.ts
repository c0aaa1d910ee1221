import { Buffer } from "node:buffer";
import iconv from "npm:iconv-lite@0.7.3";
import { ToolError } from "toolcrib";

export function encodeLike(old: Uint8Array, text: string, label: string): Uint8Array {
  // With `ignoreBOM`, a byte order mark stays in the text.
  const decoder = new TextDecoder(label, { ignoreBOM: true });
  const { encoding } = decoder;
  const refuse = (why: string) => new ToolError(`Nothing was changed: ${why}`, "INVALID_INPUT");
  if (!iconv.encodingExists(decoder.encoding)) throw refuse(`${encoding} can be read, but not written.`);
  const encode = (piece: string) => iconv.encode(piece, encoding);
  const oldText = decoder.decode(old);
  if (Buffer.compare(encode(oldText), old) !== 0) {
    throw refuse(`some of the file's bytes would not survive being written as ${encoding}. Is that its encoding?`);
  }
  const whole = oldText.startsWith("\ufeff") ? `\ufeff${text}` : text;
  const bytes = encode(whole);
  if (decoder.decode(bytes) === whole) return bytes;
  const lacking = [...new Set(whole)].find((character) => decoder.decode(encode(character)) !== character);
  throw refuse(`the file is in ${encoding}, which has no ${JSON.stringify(lacking)}. Leave it out.`);
}
