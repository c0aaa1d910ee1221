import { infoAt } from "../../core/files/disk.ts";
import { TEMP_VARIABLES } from "../../core/platform.ts";
import { makePrivateFolder, removeIfThere, writePrivateFile } from "../../state/private_file.ts";
import { denoDirInUse, denoDirOf, makeDenoDir, markUsed } from "../caches.ts";
import { type Confinement, flagsOf } from "../confinement.ts";
import { sharesNetwork } from "../grants.ts";
import { certificatesForGuest, userCertificates } from "../network/certificate_settings.ts";
import { placeholderOf } from "../secret_values.ts";
import type { Wall } from "../walls/wall.ts";
import { wallSpecOf } from "../walls/wall_spec.ts";
import { type Child, spawnGroup } from "./process_group.ts";

/** Starts a guest behind `wall`. `placeholders` are further paths for the wall to make read-only. */
export function launch(confinement: Confinement, wall: Wall, placeholders: string[] = []): Child {
  const { install, packages, workspace, cacheDir, proxy } = confinement;
  const { args, config } = flagsOf(confinement);
  if (config && infoAt(config.path)?.size !== new Blob([config.text]).size) writePrivateFile(config.path, config.text);
  if (cacheDir) makePrivateFolder(cacheDir);
  markUsed(denoDirOf(confinement));
  makeDenoDir(confinement);
  const guest = { argv: [install.deno, "run", ...args, install.guest], env: environmentOf(confinement) };
  const { argv, env } = wall.wrap(guest, () => wallSpecOf(confinement, placeholders));
  const child = spawnGroup(argv[0], { args: argv.slice(1), cwd: workspace ?? packages.folder, env });
  // These permissions name a port that is this process's alone.
  if (config && proxy && !(proxy.isForced && wall.hasOwnNetwork)) child.status.then(() => removeIfThere(config.path));
  return child;
}

/** Deno itself needs a few variables. The tool can look up only those that it was granted. */
function environmentOf(confinement: Confinement): Record<string, string> {
  const { packages, grants, cacheDir, toolchain, proxy } = confinement;
  const certificates = proxy || sharesNetwork(grants) ? userCertificates() : {};
  return {
    ...inherited(["TZ", "SystemRoot"]),
    ...toolchain && { ...inherited(["LANG"]), ...toolchain.env },
    ...cacheDir && Object.fromEntries(TEMP_VARIABLES.map((name) => [name, cacheDir])),
    ...packages.jsr && { JSR_URL: packages.jsr },
    HOME: confinement.git?.home ?? packages.folder,
    // A wall mounts the workspace by itself, and git would not look beyond that for the repository.
    ...confinement.git?.listed.length && { GIT_DISCOVERY_ACROSS_FILESYSTEM: "1" },
    NO_COLOR: "1",
    ...certificatesForGuest({ ...certificates, ...inherited(grants.env), ...proxy?.env }, grants),
    ...Object.fromEntries(grants.boundSecrets?.map(({ env }) => [env, placeholderOf(env)]) ?? []),
    DENO_DIR: denoDirInUse(confinement),
    DENO_NO_PACKAGE_JSON: "1",
    DENO_NO_UPDATE_CHECK: "1",
  };
}

/** Those of the host's variables with these names that are set. */
function inherited(names: string[]): Record<string, string> {
  const entries = names.map((name) => [name, Deno.env.get(name)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
