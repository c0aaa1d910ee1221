// A server that is started from a script must be able to read that script and what it imports, whatever its grants.
import { basename, dirname, join, resolve } from "node:path";
import { canonicalPath } from "../../core/files/canonical_path.ts";
import { infoAt, leadsToFolder } from "../../core/files/disk.ts";
import { userHome } from "../../state/home.ts";
import { PROGRAM_FOLDERS } from "../programs.ts";
import { entriesOf, isInside } from "../toolchain/readable_paths.ts";

export const SCRIPT = /\.([cm]?[jt]s|py|rb|php|pl|lua|(ba|z)?sh|ps1|jar|go)$/i;
const INTERPRETER = /^(node(js)?|deno|bun|tsx|ts-node|python[\d.]*|uv|(fast)?mcp|ruby|php|perl|lua|java|(ba|z)?sh)$/;
/** After any other interpreter, `--directory` and `--project` are options of the server itself. */
const TAKES_PROJECT = /^(uv|(fast)?mcp)$/;
const PROJECT_FILES = ["package.json", "deno.json", "pyproject.toml", "setup.py", "requirements.txt", "Gemfile"];
/** The folders of the home folder that hold all kinds of things. */
const MIXED = ["Desktop", "Documents", "Downloads", ".config", ".cache", ".local/share"];

interface Start {
  /** For a package runner, the program that it runs. */
  command: string;
  args: string[];
  cwd: string;
}

/** The real paths of the projects, or else the single files, that a server is started from. None holds the workspace. */
export function ownCodeOf({ command, args, cwd }: Start, workspace: string): string[] {
  const starts = command.includes("/") ? programStart(resolve(cwd, command), workspace) : [];
  if (INTERPRETER.test(basename(command))) starts.push(...namedStarts(basename(command), args, cwd));
  // A link in the workspace may have been planted, so it opens nothing outside.
  const staysInside = (path: string) => !isInside(path, workspace) || isInside(canonicalPath(path), workspace);
  const places = starts.filter(staysInside).flatMap((path) => placeOf(canonicalPath(path), workspace) ?? []);
  const isShown = (path: string) => !isInside(path, workspace) && PROGRAM_FOLDERS.some((one) => isInside(path, one));
  return [...new Set(places)].filter((path) => !isShown(path));
}

/** What one of `ownCodeOf` needs beside itself: a lone script's neighbours, and the packages that Node finds above. */
export function companionsOf(code: string): string[] {
  const isNeighbour = ({ name, isFile }: Deno.DirEntry) => isFile && (SCRIPT.test(name) || name === "package.json");
  const folder = dirname(code);
  const neighbours = SCRIPT.test(code)
    ? entriesOf(folder).filter(isNeighbour).map(({ name }) => join(folder, name))
    : [];
  const above = foldersAbove(code);
  const packages = above.map((one) => join(one, "node_modules")).filter((path) => infoAt(path)?.isDirectory);
  const manifest = above.map((one) => join(one, "package.json")).find((path) => infoAt(path)?.isFile);
  return [...neighbours, ...packages, ...manifest ? [manifest] : []];
}

/** Python finds a module by listing its folder. Under Landlock that shows all names beneath, so a home is left out. */
export function foldersToList(code: string[]): string[] {
  const folders = code.filter((path) => path.endsWith(".py")).map(dirname);
  return folders.filter((folder) => !isInside(canonicalPath(userHome() ?? "/"), folder));
}

/** The toolchain opens an installed program. That of a virtual environment may belong to the project around it. */
function programStart(file: string, workspace: string): string[] {
  const root = dirname(dirname(file));
  if (infoAt(join(root, "pyvenv.cfg"))) return [root];
  const isInstalled = /^s?bin$|^shims$/.test(basename(dirname(file))) && !isInside(file, workspace);
  return isInstalled && !SCRIPT.test(file) ? [] : [file];
}

/** What an interpreter's arguments tell it to run. */
function namedStarts(interpreter: string, args: string[], cwd: string): string[] {
  const valueOf = (option: string) => args.includes(option) ? args.at(args.indexOf(option) + 1) : undefined;
  const project = valueOf("--directory") ?? valueOf("--project");
  if (project !== undefined && TAKES_PROJECT.test(interpreter)) return [resolve(cwd, project)];
  const [module] = valueOf("-m")?.split(".") ?? [];
  if (module) return [module, `${module}.py`].map((name) => resolve(cwd, name)).filter((path) => infoAt(path));
  const scripts = args.filter((word) => SCRIPT.test(word) && !/^-|:\/\//.test(word)).map((word) => resolve(cwd, word));
  return scripts.filter((path) => !leadsToFolder(path)).slice(0, 1);
}

function placeOf(start: string, workspace: string): string | undefined {
  const home = canonicalPath(userHome() ?? "/");
  const mixed = [workspace, "/tmp", "/var/tmp", ...MIXED.map((name) => join(home, name))];
  const folders = [start, ...foldersAbove(start)].filter((folder) => !mixed.some((one) => isInside(one, folder)));
  const project = folders.find((folder) => PROJECT_FILES.some((name) => infoAt(join(folder, name))));
  const isInSubfolder = isInside(start, workspace) && !leadsToFolder(start) && folders.length > 1;
  return project ?? folders.at(isInSubfolder ? 1 : 0);
}

function foldersAbove(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...foldersAbove(parent)];
}
