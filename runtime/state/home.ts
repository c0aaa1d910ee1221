import { join, resolve } from "node:path";
import { PLATFORM } from "../core/platform.ts";
import { ConfigError } from "../core/result.ts";

export interface HomeFolders {
  /** The user's own policy and tools. */
  config: string;
  /** What must last: trust, approvals, the audit log, the undo journal. */
  state: string;
  /** What can be rebuilt. */
  cache: string;
}

/** Where toolcrib keeps its files: under `TOOLCRIB_HOME`, or where the platform expects them. */
export function homeFolders(root = Deno.env.get("TOOLCRIB_HOME")): HomeFolders {
  if (root) return { config: resolve(root), state: resolve(root, "state"), cache: resolve(root, "cache") };
  const home = userHome();
  if (!home) throw new ConfigError("Neither HOME nor TOOLCRIB_HOME is set, so there is no place for toolcrib's state.");
  const under = (variable: string, fallback: string) =>
    join(Deno.env.get(variable) || join(home, fallback), "toolcrib");
  if (PLATFORM === "windows") {
    const local = under("LOCALAPPDATA", "AppData/Local");
    return { config: under("APPDATA", "AppData/Roaming"), state: join(local, "state"), cache: join(local, "cache") };
  }
  if (PLATFORM === "darwin") {
    const support = join(home, "Library/Application Support/toolcrib");
    return { config: support, state: join(support, "state"), cache: join(home, "Library/Caches/toolcrib") };
  }
  return {
    config: under("XDG_CONFIG_HOME", ".config"),
    state: under("XDG_STATE_HOME", ".local/state"),
    cache: under("XDG_CACHE_HOME", ".cache"),
  };
}

export function userHome(): string | undefined {
  return Deno.env.get("HOME") || Deno.env.get("USERPROFILE") || undefined;
}
