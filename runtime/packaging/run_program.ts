import { gzipSync } from "node:zlib";
import { ConfigError } from "../shared/config_error.ts";
import { messageOf } from "../shared/result.ts";

/** Gives the program's stdout. If it fails, the error holds what it said. */
export async function runProgram(
  program: string,
  args: string[],
  options: Deno.CommandOptions = {},
): Promise<Uint8Array> {
  const env = { NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1", RUST_BACKTRACE: "0", ...options.env };
  const output = await Promise.try(() => new Deno.Command(program, { args, stdin: "null", ...options, env }).output())
    .catch((error) => Promise.reject(new ConfigError(`${program} could not be started: ${messageOf(error)}`)));
  if (output.success) return output.stdout;
  throw new Error(`${program} ${args[0]} failed: ${new TextDecoder().decode(output.stderr).trim()}`);
}

/** A gzipped tar file of some entries of a folder. Every system that toolcrib runs on has a tar. */
export async function tarball(folder: string, names: string[]): Promise<Uint8Array> {
  // The variable keeps macOS from adding a shadow file for each entry.
  const tar = await runProgram("tar", ["-cf", "-", ...names], { cwd: folder, env: { COPYFILE_DISABLE: "1" } });
  // Deno's own gzip takes a third of the time of the system's.
  return gzipSync(tar);
}
