// Works out which of the user's files a program on their PATH needs. Landlock cannot hide a file in a folder that it
// opens, so nothing here relies on a mask: where a folder holds a credential, its other entries are opened one by one.
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { leadsToFolder, realPathOf, targetInfoAt } from "../../core/files/disk.ts";
import { DEFAULT_RULES, Protection } from "../../core/files/protection.ts";
import { LIMITS } from "../../core/limits.ts";
import { HAS_MODES, isAtOrBeneath } from "../../core/platform.ts";
import { holdsSecret, mayHoldSecret, withoutCredentials } from "../scan/secret_content.ts";

/** Real paths that decide what may be opened. */
export interface Bounds {
  /** What the wall shows anyway. */
  shown: string[];
  /** What a command can change. A link there may have been planted, so it opens nothing. */
  writable: string[];
  /** What is never opened, in whole or in part. */
  closed: string[];
  /** Folders with all kinds of things in them, such as the home folder. Only a part of one may be opened. */
  mixed: string[];
}

/** The entries beside a `bin` folder that its programs need. */
const INSTALLED = /^(s?bin|lib(32|64|exec)?|include|share|pyvenv\.cfg)$/;
/** More of them, in an installation that has the entry named first. */
const INSTALLED_WITH: [string, RegExp][] = [
  ["conda-meta", /^(ssl|go|compiler_compat|\w+-conda\w*-linux-gnu)$/],
  ["Cellar", /^(Cellar|opt|Homebrew|Library)$/],
  ["go.env", /^(go\.env|VERSION|pkg|src)$/],
  ["release", /^(release|conf|jmods)$/],
];
/** The subfolders of a PATH folder that are opened with it. */
const LIBRARY = /^(lib(32|64|exec)?|node_modules|__pycache__)$/;
/** Where package managers keep logins in an installation. */
const LOGINS = ["pip.conf", ".npmrc", "etc/npmrc", ".condarc", "condarc", "etc/conda", "conda-meta", "pkgs"];

const USUAL_SECRETS = new Protection(DEFAULT_RULES);
const MAX_LINKS = 40;
const MAX_SETTINGS_BYTES = 256 * 1024;

export class ReadablePaths {
  /** Real paths. */
  readonly paths = new Set<string>();
  /** The symbolic links on the way to them, each with the real path that it leads to. */
  readonly links = new Map<string, string>();
  /** Folders that are opened in parts, and in which a version manager must still see what is installed. */
  readonly listed = new Set<string>();
  readonly #openedFolders = new Set<string>();

  constructor(private readonly bounds: Bounds) {}

  /** Whether a command can reach `path`, by way of every link in it. */
  reaches(path: string): boolean {
    const route = routeTo(path);
    return route !== undefined && this.#isOpen(route.real) &&
      route.links.every((link) => this.links.has(link) || this.#isOpen(link));
  }

  isWritable(path: string): boolean {
    return this.bounds.writable.some((folder) => isInside(path, folder));
  }

  /** Opens a file or a whole folder, if it may be opened. Returns whether a command can now reach it. */
  open(path: string): boolean {
    const real = this.#follow(path);
    if (real !== undefined && !this.#isOpen(real) && this.#mayOpen(real)) this.paths.add(real);
    return this.reaches(path);
  }

  /** Opens a settings file, unless it holds a credential or sets variables, which often are credentials. */
  openSettings(file: string): boolean {
    const text = startOf(file, MAX_SETTINGS_BYTES);
    const isHarmless = text !== undefined && text.length < MAX_SETTINGS_BYTES &&
      withoutCredentials(text) === text && !/^\s*\[*env\b/m.test(text);
    return isHarmless ? this.open(file) : this.reaches(file);
  }

  /** Opens a folder that holds installations, such as pyenv's `versions`, without the logins in them. */
  openInstallations(folder: string): void {
    const real = this.#follow(folder);
    if (real === undefined || this.#isOpen(real) || !this.#mayOpen(real)) return;
    const installations = installationsIn(real, 3);
    const logins = installations.flatMap((root) => LOGINS.map((name) => join(root, name))).filter(realPathOf);
    if (logins.length > 0) this.listed.add(real);
    this.#openAllBut(real, logins);
  }

  /** Opens a folder of programs and what they need. Returns whether a command can run them. */
  openPrograms(folder: string): boolean {
    if (!leadsToFolder(folder)) return false;
    const real = this.#follow(folder);
    if (real === undefined) return this.reaches(folder);
    if (this.#openedFolders.has(real) || this.isWritable(real)) return true;
    const entries = entriesOf(real);
    if (!this.#isOpen(real) && !this.#openEntries(real, entries)) return false;
    this.#openedFolders.add(real);
    const isInstallation = this.#openBeside(real);
    for (const { name, isSymlink } of entries) {
      const file = join(real, name);
      // An installation has hundreds of programs, and its scripts run with its own interpreter.
      const isCovered = isInstallation && this.#isOpen(file) &&
        (!isSymlink || this.#isOpen(resolve(real, linkTargetOf(file) ?? name)));
      if (!isCovered) this.openProgram(file);
    }
    return true;
  }

  /** Opens one program, with the installation that it belongs to and the interpreter that it names. */
  openProgram(file: string, withInterpreter = true): void {
    if (!isProgram(file)) return;
    const route = routeTo(file);
    const real = this.#follow(file);
    if (!route || real === undefined || this.isWritable(real)) return;
    // A virtual environment is known only by the folder of a link on the way, so each of those counts.
    for (const step of [...route.links, real]) {
      const [packages] = /^.*?\/node_modules(?=\/)/.exec(step) ?? [];
      if (packages) this.open(packages);
      else if (this.#isInstalled(dirname(step)) && !this.#isOpen(step)) this.openPrograms(dirname(step));
    }
    if (!this.open(real) || !withInterpreter) return;
    const [, interpreter] = /^#!\s*(\/\S+)/.exec(startOf(real, 256) ?? "") ?? [];
    if (interpreter) this.openProgram(interpreter, false);
  }

  /** A PATH folder is opened without its protected files, and without subfolders, which could hold anything. */
  #openEntries(folder: string, entries: Deno.DirEntry[]): boolean {
    if (entries.length === 0 || !this.#mayOpenPartOf(folder) || this.#isMixed(folder)) return false;
    const wanted = entries.filter(({ name, isDirectory }) =>
      isDirectory ? LIBRARY.test(name) : !isSecret(join(folder, name))
    );
    if (wanted.length === entries.length) return this.open(folder);
    if (this.paths.size + this.links.size + wanted.length > LIMITS.toolchainPaths) return false;
    for (const { name, isSymlink } of wanted) if (!isSymlink) this.open(join(folder, name));
    return true;
  }

  /** Opens the libraries beside a `bin` folder. Returns whether they and it are one installation. */
  #openBeside(folder: string): boolean {
    const root = dirname(folder);
    if (basename(folder) === ".bin" && basename(root) === "node_modules") return this.open(root);
    // pip and npm install for one user into ~/.local. Its `share` is mixed, and so stays closed.
    const isLocal = basename(root) === ".local" && basename(folder) === "bin";
    if (!isLocal && !this.#isInstalled(folder)) return false;
    const names = entriesOf(root).map(({ name }) => name);
    const patterns = [INSTALLED, ...INSTALLED_WITH.flatMap(([mark, more]) => names.includes(mark) ? more : [])];
    const parts = names.filter((name) => !/^s?bin$/.test(name) && patterns.some((pattern) => pattern.test(name)));
    for (const name of parts) if (!isLocal || name !== "share") this.open(join(root, name));
    return !isLocal && names.includes("lib");
  }

  #isInstalled(folder: string): boolean {
    return /^s?bin$/.test(basename(folder)) && !this.#isMixed(dirname(folder));
  }

  #openAllBut(path: string, logins: string[]): void {
    if (logins.includes(path)) return;
    if (!logins.some((login) => isInside(login, path))) return void this.open(path);
    for (const { name, isSymlink } of entriesOf(path)) {
      // A link such as `latest` stands for another entry, whose logins must stay closed too.
      if (isSymlink) this.#follow(join(path, name));
      else this.#openAllBut(join(path, name), logins);
    }
  }

  /** The real path of `path`, with the links on the way recorded. `undefined` if a command could have made one. */
  #follow(path: string): string | undefined {
    const route = routeTo(path);
    if (!route || route.links.some((link) => this.isWritable(link))) return undefined;
    for (const link of route.links) if (!this.#isOpen(link)) this.links.set(link, realPathOf(link) ?? link);
    return route.real;
  }

  #isOpen(real: string): boolean {
    if (this.bounds.shown.some((folder) => isInside(real, folder))) return true;
    for (let path = real; path !== "/"; path = dirname(path)) if (this.paths.has(path)) return true;
    return false;
  }

  #mayOpen(real: string): boolean {
    const { closed, writable } = this.bounds;
    return this.paths.size < LIMITS.toolchainPaths && this.#mayOpenPartOf(real) && !this.#isMixed(real) &&
      ![...closed, ...writable].some((path) => isInside(path, real));
  }

  #mayOpenPartOf(real: string): boolean {
    return !this.bounds.closed.some((folder) => isInside(real, folder)) && !this.isWritable(real) && !isSecret(real);
  }

  #isMixed(real: string): boolean {
    return this.bounds.mixed.some((folder) => isInside(folder, real));
  }
}

export function isInside(path: string, folder: string): boolean {
  return folder === "/" ? path.startsWith(folder) : isAtOrBeneath(path, folder);
}

export function isProgram(file: string): boolean {
  const info = targetInfoAt(file);
  return info !== undefined && info.isFile && (!HAS_MODES || (info.mode! & 0o111) !== 0);
}

/** Empty if the folder cannot be listed. */
export function entriesOf(folder: string): Deno.DirEntry[] {
  try {
    return Array.from(Deno.readDirSync(folder));
  } catch {
    return [];
  }
}

/** The start of a file as text, or `undefined` if it cannot be read. */
export function startOf(path: string, bytes: number): string | undefined {
  if (!targetInfoAt(path)?.isFile) return undefined;
  try {
    using file = Deno.openSync(path);
    const buffer = new Uint8Array(bytes);
    return new TextDecoder().decode(buffer.subarray(0, file.readSync(buffer) ?? 0));
  } catch {
    return undefined;
  }
}

function isSecret(path: string): boolean {
  // A folder named like an environment file, such as ~/.envs, holds virtual environments.
  const named = path.slice(1).replace(/[^/]*\.env[^/]*(?=\/)/gi, "_");
  if (USUAL_SECRETS.restrictionOn(named) === "hidden") return true;
  return mayHoldSecret(path, basename(path)) && holdsSecret(path);
}

/** The folders beneath `folder`, to `depth`, that may be installations. One that is has others only in `envs`. */
function installationsIn(folder: string, depth: number): string[] {
  if (depth === 0) return [];
  const folders = entriesOf(folder).filter(({ isDirectory }) => isDirectory).map(({ name }) => join(folder, name));
  return folders.flatMap((path) => {
    const inner = realPathOf(join(path, "bin")) ? join(path, "envs") : path;
    return [path, ...installationsIn(inner, depth - 1)];
  });
}

/** Where `path` really is, and the links that lead there. `undefined` if nothing is there. */
export function routeTo(path: string): { real: string; links: string[] } | undefined {
  const real = realPathOf(path);
  if (real === undefined) return undefined;
  const links: string[] = [];
  const names = real === path ? [] : path.split("/");
  for (let reached = "/"; names.length > 0;) {
    const next = join(reached, names.shift()!);
    const target = linkTargetOf(next);
    if (target === undefined) {
      reached = next;
      continue;
    }
    if (links.push(next) > MAX_LINKS) return undefined;
    if (isAbsolute(target)) reached = "/";
    names.unshift(...target.split("/"));
  }
  return { real, links };
}

function linkTargetOf(path: string): string | undefined {
  try {
    return Deno.readLinkSync(path);
  } catch {
    return undefined;
  }
}
