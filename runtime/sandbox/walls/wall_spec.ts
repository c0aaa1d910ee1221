import { join } from "node:path";
import { infoAt } from "../../core/files/disk.ts";
import { LIMITS } from "../../core/limits.ts";
import { ToolError } from "../../core/result.ts";
import { idOf } from "../../core/sha256.ts";
import { writePrivateFile } from "../../state/private_file.ts";
import { markUsed } from "../cache_retention.ts";
import { type Confinement, denoDirOf, reachOf } from "../confinement.ts";
import { programsOf } from "../programs.ts";
import { maskedCopyOf } from "../secret_content.ts";
import { systemPaths } from "./system_paths.ts";

/** A confinement as a kernel wall needs it: absolute paths, of which some may not exist. */
export interface WallSpec {
  /** Readable, and free of the user's data. */
  system: string[];
  read: string[];
  write: string[];
  /** Holes in the above. Only bubblewrap can make them. */
  hidden: string[];
  readOnly: string[];
  /** For some of `hidden`, the file to show in its place. */
  copies: Map<string, string>;
  /** Folders that must keep their names, since a hole beneath them is known by its path. */
  anchored: string[];
  cwd: string;
  network: boolean;
  startsPrograms: boolean;
  /** Where the wall may keep files of its own, out of the process's reach. */
  scratch: string;
}

export function enclosureOf(confinement: Confinement): WallSpec {
  const { install, packages, grants, workspace, protectedPaths, externalPaths } = confinement;
  const { read, write } = reachOf(confinement);
  const startsPrograms = grants.run.length > 0;
  const network = grants.net !== undefined || grants.shell?.network === true;
  const denoDir = denoDirOf(confinement);
  const certificates = network ? TRUST_FILES.flatMap((name) => Deno.env.get(name) || []) : [];
  return {
    system: systemPaths({ network, startsPrograms }),
    read: [
      ...read,
      ...[install.deno, packages.folder, packages.lock, denoDir],
      ...PACKAGE_FOLDERS.map((name) => join(packages.denoDir, name)),
      ...certificates.filter((path) => path.startsWith("/")),
      ...programsOf(grants, workspace).files,
      ...grants.shell?.read ?? [],
    ],
    // A program is under no Deno flag, and could rewrite the tool's compiled code.
    write: [...write, ...grants.shell?.write ?? [], ...startsPrograms ? [] : [denoDir]],
    hidden: [...masked(protectedPaths.hidden, startsPrograms), ...externalPaths.hidden],
    readOnly: [...protectedPaths.readOnly, ...protectedPaths.startup, ...externalPaths.readOnly],
    copies: maskedCopies(startsPrograms ? protectedPaths.masked : [], join(packages.folder, "..", "masked")),
    anchored: protectedPaths.anchored,
    cwd: workspace ?? packages.folder,
    network,
    startsPrograms,
    scratch: join(packages.folder, "..", "wall"),
  };
}

/** Each mask slows the start. For Deno's own process the flags deny them all, and masks only back them up. */
const BACKUP_MASKS = 100;

function masked(hidden: string[], startsPrograms: boolean): string[] {
  if (!startsPrograms) return hidden.toSorted((a, b) => a.length - b.length).slice(0, BACKUP_MASKS);
  if (hidden.length <= LIMITS.maskedFiles) return hidden;
  throw new ToolError(
    `The workspace has over ${LIMITS.maskedFiles} protected files, too many to hide from a program. Name their folders in the policy's protect.`,
    "LIMIT",
  );
}

/** A copy keeps its file's mode, so that git sees no change in one that holds no credential. */
function maskedCopies(files: string[], folder: string): Map<string, string> {
  const copies = new Map<string, string>();
  for (const file of files) {
    const text = maskedCopyOf(file);
    if (text === undefined) continue;
    const mode = infoAt(file)!.mode! & 0o700;
    const copy = join(folder, idOf(`${mode}\n${text}`));
    // Another process may have the copy mounted.
    if (!infoAt(copy)) writePrivateFile(copy, text);
    Deno.chmodSync(copy, mode);
    markUsed(copy);
    copies.set(file, copy);
  }
  return copies;
}

/** The parts of Deno's cache that hold packages. */
export const PACKAGE_FOLDERS = ["npm", "remote"];

/** The variables that name the certificates to trust. */
export const TRUST_FILES = ["DENO_CERT", "SSL_CERT_FILE", "SSL_CERT_DIR"];
