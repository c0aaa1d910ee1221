// What a wall is given, and what it gives back.
import { dirname, join } from "node:path";
import { infoAt } from "../../core/files/disk.ts";
import { LIMITS } from "../../core/limits.ts";
import { bypassesFlags } from "../../core/manifest.ts";
import { ToolError } from "../../core/result.ts";
import { idOf } from "../../core/sha256.ts";
import { writePrivateFile } from "../../state/private_file.ts";
import { denoDirOf, markUsed, PACKAGE_FOLDERS } from "../caches.ts";
import { allowedPathsOf, type Confinement, type Overlay } from "../confinement.ts";
import { sharesNetwork } from "../grants.ts";
import { userCertificates } from "../network/certificate_settings.ts";
import { LIBRARY_FOLDERS, PROGRAM_FOLDERS } from "../programs.ts";
import { holdsSecret, maskedCopyOf } from "../scan/secret_content.ts";

export interface Command {
  /** The program, then its arguments. */
  argv: string[];
  env: Record<string, string>;
}

/** Puts a command behind a wall. The spec is built on demand, since that takes time and can fail. */
export type Wrap = (command: Command, getSpec: () => WallSpec) => Command;

/** Tries to mount an overlay, and gives a clause that says what went wrong, if anything did. */
export type TryOverlay = (mounts: Overlay["mounts"]) => Promise<string | undefined>;

/** The result of trying a wall. `unavailable` is a clause that says why it does not work here. */
export type Probed = { wrap: Wrap; tryOverlay?: TryOverlay } | { unavailable: string };

/** A confinement in the form that a kernel wall needs. Paths are absolute, and some may not exist. */
export interface WallSpec {
  /** Readable parts of the system, which hold none of the user's data. */
  system: string[];
  read: string[];
  write: string[];
  /** Folders above some of `read` that a program must be able to list. Mounts allow that by themselves. */
  listed: string[];
  /** Symbolic links that lead to some of `read`, each with its real target. They are for a wall that would hide them. */
  links: Map<string, string>;
  /** Exceptions within `read` and `write`. Only a wall with `masksPaths` enforces them. */
  hidden: string[];
  readOnly: string[];
  /** The `.git` folders in `readOnly` in which a program cannot commit either. */
  frozenRepositories?: string[];
  /** For some of `hidden`, the file to show in its place. */
  copies: Map<string, string>;
  /** Folders that must not be renamed, since something in them is protected by its path. */
  anchored: string[];
  /** Only for a wall with `tryOverlay`. All beneath one is writable, since the host decides later what to keep. */
  overlays: Overlay["mounts"];
  /** Set in the reading mode, in which every kernel wall enforces `hidden`. A confined server may still set modes. */
  reading?: { hiddenFolders: string[]; setsAttributes?: boolean };
  cwd: string;
  network: boolean;
  /** The one port of the host's loopback that it may connect to. It is for a wall without `hasOwnNetwork`. */
  proxyPort?: number;
  /** It may not open a Unix socket, even one that lies in a folder that it can read. */
  isOffline?: boolean;
  startsPrograms: boolean;
  /** How to run `first_step_main.ts`. Its `denoDir` is out of the tool's reach. */
  firstStep: { deno: string; main: string; denoDir: string };
}

/** Each mask slows the start. Deno's flags already keep a tool's own process from every hidden path, so a few will do. */
const BACKUP_MASKS = 100;

// /etc also holds passwords and keys, so it is opened name by name.
const ETC_ALWAYS = ["ld.so.cache", "localtime"];
const ETC_FOR_TLS = [
  ...["ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust"],
  ...["ca-certificates", "crypto-policies"],
];
const ETC_FOR_NETWORK = [
  ...["resolv.conf", "hosts", "host.conf", "nsswitch.conf", "gai.conf", "services", "protocols"],
  ...ETC_FOR_TLS,
];
const ETC_FOR_PROGRAMS = [
  // npm and others load the certificates at every start, and give up if they exist but cannot be read.
  ...ETC_FOR_TLS,
  ...["alternatives", "passwd", "group", "nsswitch.conf", "hosts", "os-release", "timezone"],
  // pip gives up in the same way.
  ...["debian_version", "lsb-release"],
  ...["gitconfig", "gitattributes"],
  ...["mime.types", "magic", "fonts", "terminfo", "perl", "ld.so.conf", "ld.so.conf.d"],
];

/** `placeholders` come from `guardPaths`, and are made read-only too. */
export function wallSpecOf(confinement: Confinement, placeholders: string[]): WallSpec {
  const { install, packages, grants, workspace, protectedPaths, externalPaths, overlay, toolchain, git } = confinement;
  const { proxy } = confinement;
  const { read, write } = allowedPathsOf(confinement);
  const startsPrograms = bypassesFlags(grants);
  const network = sharesNetwork(grants) && !proxy?.isForced;
  const denoDir = denoDirOf(confinement);
  const certificates = network || proxy ? [...Object.values(userCertificates()), ...proxy?.files ?? []] : [];
  // A settings file with no credentials in it needs no mask, and git and npm can then change it.
  const harmless = startsPrograms ? protectedPaths.masked.filter((file) => !holdsSecret(file)) : [];
  const needsNoMask = new Set([...harmless, ...overlay?.covered ?? []]);
  const pipes = grants.isReadingMode ? protectedPaths.pipes : [];
  const hidden = [...protectedPaths.hidden.filter((path) => !needsNoMask.has(path)), ...pipes];
  const hiddenNames = grants.showsProtectedNames ? externalPaths.hidden : [...hidden, ...externalPaths.hidden];
  const masked = startsPrograms ? protectedPaths.masked.filter((path) => !harmless.includes(path)) : [];
  const readOnly = [...protectedPaths.readOnly, ...protectedPaths.startup, ...externalPaths.readOnly];
  // A command that could rename a folder above toolcrib's own files could put others in their place.
  const ownFolders = grants.shell?.write.length
    ? [...externalPaths.hidden, ...externalPaths.readOnly].map(dirname)
    : [];
  return {
    system: systemPaths({ network, startsPrograms }),
    read: [
      ...read,
      ...[install.deno, packages.folder, packages.lock, denoDir],
      ...PACKAGE_FOLDERS.map((name) => join(packages.denoDir, name)),
      ...new Set(certificates),
      ...toolchain?.read ?? [],
      ...grants.shell?.read ?? [],
      ...git ? [git.home, ...git.read] : [],
    ],
    // Deno's flags do not apply to a program, which could rewrite the tool's compiled code if `denoDir` were writable.
    write: [...write, ...grants.shell?.write ?? [], ...git?.write ?? [], ...startsPrograms ? [] : [denoDir]],
    hidden: [
      ...new Set([...pathsToMask(hidden, startsPrograms), ...confinement.onlyMasked ?? []]),
      ...externalPaths.hidden,
      ...git?.secrets ?? [],
    ],
    readOnly: [...readOnly.filter((path) => !git?.unmounted.includes(path)), ...git?.readOnly ?? [], ...placeholders],
    frozenRepositories: [git?.frozen ?? [], openedRepositories(confinement)].flat(),
    listed: [...toolchain?.listed ?? [], ...git?.listed ?? []],
    links: toolchain?.links ?? new Map(),
    copies: maskedCopies([...masked, ...git?.secrets ?? []], join(packages.folder, "..", "masked")),
    anchored: [...protectedPaths.anchored, ...ownFolders],
    overlays: overlay?.mounts ?? [],
    reading: grants.isReadingMode && { hiddenFolders: hiddenNames.filter(holdsEntries) },
    cwd: workspace ?? packages.folder,
    network,
    proxyPort: proxy?.isForced ? proxy.port : undefined,
    isOffline: grants.isOffline,
    startsPrograms,
    firstStep: { deno: install.deno, main: install.firstStep, denoDir: join(packages.folder, "..", "wall") },
  };
}

/** Whether `path` is a folder in which a program could find a name. */
export function holdsEntries(path: string): boolean {
  try {
    return Deno.lstatSync(path).isDirectory && !Deno.readDirSync(path)[Symbol.iterator]().next().done;
  } catch {
    return false;
  }
}

export function isRepository(path: string): boolean {
  return path.endsWith("/.git") && infoAt(`${path}/HEAD`) !== undefined;
}

/** The repositories in the folders that the policy lets a tool write. Nothing reviews the changes to those. */
export function openedRepositories(
  { grants, protectedPaths }: Pick<Confinement, "grants" | "protectedPaths">,
): string[] {
  const isOpened = (path: string) => grants.folders?.write.some((folder) => path.startsWith(`${folder}/`));
  return protectedPaths.readOnly.filter((path) => isOpened(path) && isRepository(path));
}

/** What a process needs of the system in order to start and run. */
export function systemPaths({ network, startsPrograms }: Pick<WallSpec, "network" | "startsPrograms">): string[] {
  const names = [...ETC_ALWAYS];
  if (network) names.push(...ETC_FOR_NETWORK);
  if (startsPrograms) names.push(...ETC_FOR_PROGRAMS, ...languageSettings());
  const folders = startsPrograms ? PROGRAM_FOLDERS : LIBRARY_FOLDERS;
  return [...folders, ...new Set(names.map((name) => `/etc/${name}`))];
}

/** Debian keeps parts of Python and Java in /etc, under names that hold their versions. */
function languageSettings(): string[] {
  const names = Array.from(Deno.readDirSync("/etc"), ({ name }) => name);
  return names.filter((name) => /^(python\d|java-)/.test(name));
}

export function pathsToMask(hidden: string[], startsPrograms: boolean): string[] {
  if (!startsPrograms) return hidden.toSorted((a, b) => a.length - b.length).slice(0, BACKUP_MASKS);
  if (hidden.length <= LIMITS.maskedFiles) return hidden;
  throw new ToolError(
    `The workspace has over ${LIMITS.maskedFiles} protected files, too many to hide from a program. Name their folders in the policy's protect.`,
    "LIMIT",
  );
}

/** Writes a copy of each file without its credentials. A copy has its file's mode, or git would see a change. */
export function maskedCopies(files: string[], folder: string): Map<string, string> {
  const copies = new Map<string, string>();
  for (const file of files) {
    const text = maskedCopyOf(file);
    if (text === undefined) continue;
    const mode = infoAt(file)!.mode! & 0o700;
    const copy = join(folder, idOf(`${mode}\n${text}`));
    // An existing copy is not rewritten, since another process may have it mounted.
    if (!infoAt(copy)) writePrivateFile(copy, text);
    Deno.chmodSync(copy, mode);
    markUsed(copy);
    copies.set(file, copy);
  }
  return copies;
}
