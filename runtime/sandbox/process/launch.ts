import { pathToFileURL } from "node:url";
import { infoAt } from "../../core/files/disk.ts";
import { HAS_MODES, TEMP_VARIABLES } from "../../core/platform.ts";
import { makePrivateFolder, removeIfThere, writePrivateFile } from "../../state/private_file.ts";
import { denoDirInUse, denoDirOf, makeDenoDir, markUsed } from "../caches.ts";
import { type Confinement, flagsOf } from "../confinement.ts";
import { sharesNetwork } from "../grants.ts";
import { certificatesForGuest, userCertificates } from "../network/certificate_settings.ts";
import { placeholderOf } from "../secret_values.ts";
import type { Wall } from "../walls/wall.ts";
import { type Command, wallSpecOf } from "../walls/wall_spec.ts";
import { type Child, spawnGroup } from "./process_group.ts";
import type { ProcessSpec } from "./process_spec.ts";
import type { Load } from "./tool_process.ts";

/** Reading the mask sets it for a moment, so it is read once, before any file is being written. */
const UMASK = HAS_MODES ? Deno.umask() : 0;

/** All that a guest is given before its first request. Two guests with equal plans are confined alike. */
export interface Plan {
  launch: Launch;
  load: Load;
  memoryMb: number;
}

export interface Launch extends Command {
  cwd: string;
  /** A file to remove once it has ended. */
  leftover?: string;
}

/**
 * Makes what a guest needs in the cache, and gives the command that starts it behind `wall`. `placeholders` are further
 * paths for the wall to make read-only.
 */
export function prepareLaunch(confinement: Confinement, wall: Wall, placeholders: string[] = []): Launch {
  const { install, packages, workspace, cacheDir, proxy } = confinement;
  const { args, config } = flagsOf(confinement);
  if (config && infoAt(config.path)?.size !== new Blob([config.text]).size) writePrivateFile(config.path, config.text);
  if (cacheDir) makePrivateFolder(cacheDir);
  markUsed(denoDirOf(confinement));
  makeDenoDir(confinement);
  const guest = { argv: [install.deno, "run", ...args, install.guest], env: environmentOf(confinement) };
  const { argv, env } = wall.wrap(guest, () => wallSpecOf(confinement, placeholders));
  // These permissions name a port that is this process's alone.
  const isOwnConfig = proxy && !(proxy.isForced && wall.hasOwnNetwork);
  return { argv, env, cwd: workspace ?? packages.folder, leftover: isOwnConfig ? config?.path : undefined };
}

export function launch({ argv: [program, ...args], env, cwd, leftover }: Launch): Child {
  const child = spawnGroup(program, { args, cwd, env });
  if (leftover) child.status.then(() => removeIfThere(leftover));
  return child;
}

/** What a guest is told of its tool. */
export function loadOf(confinement: Confinement, wall: Wall, spec?: ProcessSpec): Load {
  const { code, grants, protectedPaths: { hidden, readOnly, startup, links, innerLinks } } = confinement;
  return {
    url: pathToFileURL(code.project?.entry ?? code.files[0]).href,
    guestConfig: spec?.guestConfig,
    fixed: grants.rawWrite ? [...hidden, ...readOnly, ...startup, ...links.hidden, ...innerLinks] : [],
    template: code.template,
    isModule: code.isModule,
    member: code.member,
    shell: confinement.toolchain?.shell,
    // That guard loads node:fs, which would slow the start of toolcrib's own code for nothing.
    guardsDescriptors: !wall.masksPaths && !spec?.isBuiltIn && !code.template,
    umask: UMASK,
    lacksPackages: code.packagesFor !== undefined && confinement.packages !== code.packages,
    nodeUse: spec?.isBuiltIn ? undefined : code.nodeUse,
  };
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
