import { delimiter, join, resolve } from "node:path";
import { ConfigError } from "../core/result.ts";
import { userHome } from "../state/home.ts";

/** Where to install: the first of the usual folders for a user's programs that is on the PATH and writable. */
export function installFolder(): string {
  const [root, home] = [Deno.env.get("DENO_INSTALL_ROOT"), userHome()];
  if (root) return /[\\/]bin$/.test(root) ? resolve(root) : resolve(root, "bin");
  if (!home) throw new ConfigError("HOME is not set. Say where to install with --dir.");
  const own = [".local/bin", ".deno/bin", "bin"].map((folder) => join(home, folder));
  return own.find(isOnPath) ?? ["/usr/local/bin"].find((folder) => isOnPath(folder) && isWritable(folder)) ?? own[0];
}

export function isOnPath(folder: string): boolean {
  return (Deno.env.get("PATH") ?? "").split(delimiter).some((entry) => entry !== "" && resolve(entry) === folder);
}

function isWritable(folder: string): boolean {
  try {
    Deno.removeSync(Deno.makeTempFileSync({ dir: folder }));
    return true;
  } catch {
    return false;
  }
}
