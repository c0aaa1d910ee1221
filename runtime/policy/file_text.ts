import { basename } from "node:path";
import { decodeText } from "../core/files/encoding.ts";
import { LIMITS } from "../core/limits.ts";
import { messageOf } from "../core/result.ts";
import { didYouMean } from "../core/wording.ts";
import { PRESET_NAMES } from "./policy.ts";
import { lineAt, refuse } from "./source.ts";

/** The text of a policy file, with no byte-order mark and with `\n` for every line end. */
export async function policyText(file: string): Promise<string> {
  const bytes = await readAtMost(file, LIMITS.policyBytes + 1).catch((error) =>
    refuse({ file }, whyUnread(file, error))
  );
  if (bytes.length > LIMITS.policyBytes) {
    refuse({ file }, `The file is over ${LIMITS.policyBytes} bytes, the limit for a policy.`);
  }
  const text = decodeText(bytes).replace(/\r\n?/g, "\n");
  // A guess at another encoding could turn a protected name into one that matches nothing.
  const bad = text.search(/[\0\ufffd]/);
  if (bad >= 0) refuse({ file, line: lineAt(text, bad) }, "This line is not UTF-8 text. Save the file as UTF-8.");
  return text;
}

/** Ignores the size that `stat` gives, since a pipe (`--policy <(...)`) has none. */
async function readAtMost(file: string, most: number): Promise<Uint8Array> {
  using handle = await Deno.open(file);
  const bytes = new Uint8Array(most);
  let length = 0;
  while (length < most) {
    const read = await handle.read(bytes.subarray(length));
    if (read === null) break;
    length += read;
  }
  return bytes.subarray(0, length);
}

function whyUnread(file: string, error: unknown): string {
  const choices = `Give a YAML or JSON file, or a preset: ${PRESET_NAMES.join(", ")}.`;
  if (error instanceof Deno.errors.NotFound) {
    return `There is no such policy file.${didYouMean(basename(file), PRESET_NAMES)} ${choices}`;
  }
  if (error instanceof Deno.errors.IsADirectory) return `This is a folder, not a policy. ${choices}`;
  return `The policy cannot be read: ${messageOf(error)}`;
}
