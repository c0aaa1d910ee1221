import { gzipSync } from "node:zlib";
import { ConfigError, messageOf } from "../core/result.ts";

/** A gzipped tar file of some entries of a folder. Every system that toolcrib runs on has a tar. */
export async function tarball(folder: string, names: string[]): Promise<Uint8Array> {
  // The variable keeps macOS from adding a shadow file for each entry.
  const env = { COPYFILE_DISABLE: "1" };
  const tar = new Deno.Command("tar", { args: ["-cf", "-", ...names], cwd: folder, env, stdin: "null" });
  const { success, stdout, stderr } = await Promise.try(() => tar.output())
    .catch((error) => Promise.reject(new ConfigError(`tar could not be started: ${messageOf(error)}`)));
  if (!success) throw new Error(`tar failed: ${new TextDecoder().decode(stderr).trim()}`);
  // Deno's own gzip takes a third of the time of the system's.
  return gzipSync(stdout);
}
