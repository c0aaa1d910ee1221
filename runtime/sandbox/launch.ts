import { infoAt } from "../core/files/disk.ts";
import { makePrivateFolder, writePrivateFile } from "../state/private_file.ts";
import { markUsed } from "./cache_retention.ts";
import { type Confinement, denoDirOf } from "./confinement.ts";
import { makeDenoDir } from "./deno_dir.ts";
import { flagsOf } from "./flags.ts";
import { programsOf } from "./programs.ts";
import type { Wall } from "./walls/wall.ts";
import { enclosureOf, TRUST_FILES } from "./walls/wall_spec.ts";

/**
 * Starts a confined process, in a session of its own so that a terminal's Ctrl-C misses it and one signal ends it all.
 * `standIns` are further paths that the wall keeps from being written.
 */
export function launch(confinement: Confinement, wall: Wall, placeholders: string[] = []): Deno.ChildProcess {
  const { install, packages, workspace, cacheDir } = confinement;
  const { args, config } = flagsOf(confinement);
  if (config && infoAt(config.path)?.size !== new Blob([config.text]).size) writePrivateFile(config.path, config.text);
  if (cacheDir) makePrivateFolder(cacheDir);
  markUsed(denoDirOf(confinement));
  makeDenoDir(confinement);
  const plain = { command: [install.deno, "run", ...args, install.guest], env: environmentOf(confinement) };
  const wallSpec = wall.name === "flags" ? undefined : enclosureOf(confinement);
  const { command, env } = wallSpec
    ? wall.around(plain, { ...wallSpec, readOnly: [...wallSpec.readOnly, ...placeholders] })
    : plain;
  return new Deno.Command(command[0], {
    args: command.slice(1),
    cwd: workspace ?? packages.folder,
    clearEnv: true,
    env,
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
    detached: true,
  }).spawn();
}

/** Deno itself needs a few variables. The tool can look up only those that it was granted. */
function environmentOf(confinement: Confinement): Record<string, string> {
  const { packages, grants, cacheDir, workspace } = confinement;
  const passed = (names: string[]) =>
    Object.fromEntries(names.map((name) => [name, Deno.env.get(name)]).filter(([, value]) => value !== undefined));
  return {
    ...passed(["TZ", "SystemRoot", ...grants.net ? [...TRUST_FILES, "DENO_TLS_CA_STORE"] : []]),
    ...grants.run.length > 0 && { ...passed(["LANG"]), PATH: programsOf(grants, workspace).path },
    ...cacheDir && { TMPDIR: cacheDir },
    ...packages.jsr && { JSR_URL: packages.jsr },
    HOME: packages.folder,
    NO_COLOR: "1",
    ...passed(grants.env),
    DENO_DIR: denoDirOf(confinement),
    DENO_NO_PACKAGE_JSON: "1",
    DENO_NO_UPDATE_CHECK: "1",
  };
}
