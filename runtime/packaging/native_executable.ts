import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { runDeno } from "../sandbox/run_deno.ts";
import { type Built, BUILT_AT, DENO_FILE } from "./build_payload.ts";
import type { Contents } from "./launchers/native.ts";

const PIECE_BYTES = 3 * 2 ** 20;

/** Writes the launcher and the payload as modules, and gives the one to compile or run. */
export function writeNativeSource({ id, folder, files }: Built, scratch: string): string {
  const source = join(scratch, "native");
  const parts = files.map((file) => Deno.readFileSync(join(folder, file)));
  const contents: Contents = {
    id,
    builtAt: BUILT_AT.getTime(),
    deno: DENO_FILE,
    files: files.map((file, i) => [file, parts[i].length]),
  };
  const joined = new Uint8Array(parts.reduce((sum, { length }) => sum + length, 0));
  parts.reduce((at, part) => (joined.set(part, at), at + part.length), 0);
  const zipped = gzipSync(joined);
  const pieces = Array.from(
    { length: Math.ceil(zipped.length / PIECE_BYTES) },
    (_, i) => zipped.subarray(i * PIECE_BYTES, (i + 1) * PIECE_BYTES).toString("base64"),
  );
  Deno.mkdirSync(source, { recursive: true });
  Deno.copyFileSync(new URL("launchers/native.ts", import.meta.url), join(source, "native.ts"));
  Deno.writeTextFileSync(join(source, "payload.js"), `export default ${JSON.stringify(pieces)};\n`);
  const main = `import { launch } from "./native.ts";\nawait launch(${
    JSON.stringify(contents)
  }, () => import("./payload.js"));\n`;
  Deno.writeTextFileSync(join(source, "main.js"), main);
  return join(source, "main.js");
}

export async function compileNative(main: string, output: string, compiler: string): Promise<void> {
  const args = ["compile", "-A", "--no-check", "--no-config", "--no-lock", "--output", output, main];
  await runDeno(compiler, join(main, ".."), args, Infinity, { RUST_BACKTRACE: "0" });
}

/** Tries the compiler on an empty program, which is quick. Gives why it does not work, if it does not. */
export function compilerFault(compiler: string, scratch: string): Promise<string | undefined> {
  Deno.writeTextFileSync(join(scratch, "empty.js"), "");
  return compileNative(join(scratch, "empty.js"), join(scratch, "empty"), compiler).then(
    () => undefined,
    (error) => error.message,
  );
}
