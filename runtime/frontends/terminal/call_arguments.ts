import type { JsonSchema } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { pairArguments, type ReadyPair } from "./pair_arguments.ts";
import { userPath } from "./user_path.ts";

/** The arguments that `words` spell: one JSON text, one `@file` (`@-` is stdin), or `key=value` pairs. */
export async function callArguments(words: readonly (string | ReadyPair)[], schema: JsonSchema): Promise<unknown> {
  const whole = words.filter((word) => typeof word === "string").find((word) => /^(@|\s*[{[])/.test(word));
  if (whole === undefined) return pairArguments(words, schema);
  if (words.length > 1) {
    throw invalid(
      "Give the arguments in one way: one JSON object (in quotes, for a shell), one @file.json, or key=value pairs.",
    );
  }
  if (!whole.startsWith("@")) return parse(whole, "The arguments are");
  const file = whole.slice(1);
  const name = file === "-" ? "stdin" : JSON.stringify(file);
  try {
    const stream = file === "-" ? Deno.stdin.readable : (await Deno.open(userPath(file))).readable;
    return parse(decode(await readBounded(stream)), `The arguments in ${name} are`);
  } catch (error) {
    if (error instanceof ToolError) throw error;
    const why = error instanceof Deno.errors.NotFound ? "there is no such file" : messageOf(error);
    throw invalid(`Cannot read arguments from ${name}: ${why}.`);
  }
}

function parse(text: string, subject: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw invalid(`${subject} not valid JSON: ${messageOf(error)}. Write them like {"name": "value"}.`);
  }
}

async function readBounded(stream: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<Uint8Array> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    // Twice the gate's limit, since UTF-16 takes twice the room.
    if (size > 2 * LIMITS.argumentBytes) throw new Error(`arguments may take at most ${LIMITS.argumentBytes} bytes`);
    chunks.push(chunk);
  }
  return await new Blob(chunks).bytes();
}

/** Windows PowerShell redirects to UTF-16. JSON starts with an ASCII character, so a zero byte shows it with no BOM. */
function decode(bytes: Uint8Array): string {
  const [first, second] = bytes;
  const little = (first === 0xff && second === 0xfe) || second === 0;
  const big = (first === 0xfe && second === 0xff) || first === 0;
  return new TextDecoder(little ? "utf-16le" : big ? "utf-16be" : "utf-8", { fatal: true }).decode(bytes);
}

function invalid(message: string): ToolError {
  return new ToolError(message, "INVALID_INPUT");
}
