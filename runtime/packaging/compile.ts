import { dirname, join } from "node:path";
import { ConfigError } from "../core/result.ts";
import { removeIfThere } from "../state/private_file.ts";
import { type Baking, buildPayload } from "./build_payload.ts";
import { compileNative, compilerFault, writeNativeSource } from "./native_executable.ts";
import { writeShExecutable } from "./sh_executable.ts";

export interface Compiling extends Baking {
  output: string;
  /** With none: native, or else sh. */
  launcher?: "native" | "sh";
  /** The Deno whose `compile` makes the native launcher. */
  compiler: string;
}

/** Writes the single executable, replacing `output` in one step. Gives the launcher that it used. */
export async function compile(options: Compiling, scratch: string, notify: (line: string) => void): Promise<string> {
  const { output, compiler } = options;
  const fault = options.launcher === "sh" ? undefined : await compilerFault(compiler, scratch);
  if (fault !== undefined && (options.launcher === "native" || Deno.build.os === "windows")) {
    throw new ConfigError(
      `deno compile failed: ${fault}\nThe native launcher needs Deno's stub. "--launcher sh" needs no download.`,
    );
  }
  if (fault !== undefined) {
    const why = /error: (.*)/.exec(fault)?.[1] ?? fault.split("\n")[0];
    notify(`deno compile does not work here, so this is the sh launcher. (${why})`);
  }
  const launcher = fault === undefined ? options.launcher ?? "native" : "sh";
  const built = await buildPayload(scratch, options);
  const fresh = join(dirname(output), `.toolcrib-${crypto.randomUUID()}.exe`);
  try {
    if (launcher === "sh") await writeShExecutable(built, fresh);
    else await compileNative(writeNativeSource(built, scratch), fresh, compiler);
    if (Deno.build.os !== "windows") Deno.chmodSync(fresh, 0o755);
    Deno.renameSync(fresh, output);
  } finally {
    removeIfThere(fresh);
  }
  return launcher;
}
