// What version managers and package managers need beyond the folders on the PATH. A command has a private home folder,
// so each is told by a variable where its files really are.
import { basename, dirname, isAbsolute, join } from "node:path";
import { realPathOf } from "../../core/files/disk.ts";
import { entriesOf } from "./readable_paths.ts";

/** What one manager needs. A path that does not exist is passed over. */
export interface Needs {
  read?: string[];
  /** Folders that hold installed versions. */
  installations?: string[];
  /** Files that may hold a credential, and then stay closed. */
  settings?: string[];
  /** The names of the settings that it looks for in every folder above the workspace. */
  above?: string[];
  /** Files that it looks for only in the home folder. */
  inHome?: string[];
  env?: Record<string, string>;
}

export interface Surroundings {
  home: string;
  /** The PATH, without the folders in the workspace. */
  folders: string[];
  hasProgram(name: string): boolean;
  hasNetwork: boolean;
  /** The home folder of commands that have a network only at times. Once it has a cache, that is the one in use. */
  privateHome?: string;
  isWritable(path: string): boolean;
}

/** The user's variables that choose a version or a compiler. */
const CHOICES = new RegExp(
  "^((PYENV|RBENV|NODENV|GOENV|JENV|(ASDF|MISE)_\\w+)_VERSION|MISE_ENV|RUSTUP_TOOLCHAIN|GOTOOLCHAIN|GOROOT|JAVA_HOME|" +
    "VIRTUAL_ENV|CONDA_PREFIX|CC|CXX)$",
);

/** The needs of the managers that are on the PATH. */
export function needsOf(around: Surroundings): Needs[] {
  const choices = Object.entries(Deno.env.toObject()).filter(([name]) => CHOICES.test(name));
  const roots = around.folders.filter((folder) => basename(folder) === "shims").map(dirname);
  const needs = [
    ...roots.map((root) => shims(root, around)),
    ...[mise, volta, rustup, cargo, userPackages, uv, corepack, pnpm, go].map((manager) => manager(around)),
  ];
  return [{ env: Object.fromEntries(choices) }, ...needs.filter((need) => need !== undefined)];
}

/** `root` holds a `shims` folder that is on the PATH. */
function shims(root: string, { home }: Surroundings): Needs | undefined {
  const code = entriesOf(root).map(({ name }) => name).filter((name) =>
    /^(bin|lib|libexec|plugins|\w+\.d)$/.test(name)
  );
  const read = code.map((name) => join(root, name));
  // pyenv, rbenv and their kin.
  if (realPathOf(join(root, "versions"))) {
    const [manager] = /[a-z]+env$/.exec(basename(root)) ?? [];
    return {
      read: [...read, join(root, "version")],
      installations: [join(root, "versions")],
      above: ["python", "ruby", "node", "go", "java"].map((language) => `.${language}-version`),
      env: manager ? { [`${manager.toUpperCase()}_ROOT`]: root } : {},
    };
  }
  const isAsdf = root === folderIn("ASDF_DATA_DIR", home, ".asdf");
  if (!isAsdf) return undefined;
  const config = folderIn("ASDF_CONFIG_FILE", home, ".asdfrc");
  return {
    read: [...read, join(root, "defaults"), join(root, "version.txt")],
    installations: [join(root, "installs")],
    settings: [config],
    above: VERSION_FILES,
    inHome: [join(home, ".tool-versions")],
    env: { ASDF_DATA_DIR: root, ASDF_CONFIG_FILE: config },
  };
}

const VERSION_FILES = [".tool-versions", ".nvmrc", ".node-version", ".python-version", ".ruby-version"];

/** Only its shims need this. `mise activate` puts the installations themselves on the PATH. */
function mise({ home, folders }: Surroundings): Needs | undefined {
  const data = folderIn("MISE_DATA_DIR", dataHome(home), "mise");
  if (!folders.includes(join(data, "shims"))) return undefined;
  const config = folderIn("MISE_CONFIG_DIR", folderIn("XDG_CONFIG_HOME", home, ".config"), "mise");
  const parts = entriesOf(join(config, "conf.d")).map(({ name }) => join("conf.d", name));
  return {
    read: [join(data, "plugins"), join(data, "migrations")],
    installations: [join(data, "installs")],
    settings: ["config.toml", ...parts].map((name) => join(config, name)),
    above: [...VERSION_FILES, "mise.toml", ".mise.toml", "mise.local.toml"],
    inHome: [join(home, ".tool-versions")],
    // mise's own record of trust is out of reach, and what a project's settings run is confined like the command.
    env: { MISE_DATA_DIR: data, MISE_CONFIG_DIR: config, MISE_TRUSTED_CONFIG_PATHS: "/" },
  };
}

function volta({ home, folders }: Surroundings): Needs | undefined {
  const root = folderIn("VOLTA_HOME", home, ".volta");
  if (!folders.includes(join(root, "bin"))) return undefined;
  const layouts = entriesOf(root).map(({ name }) => name).filter((name) => name.startsWith("layout."));
  return {
    read: [...layouts, "tools/user", "tools/shared", "tools/inventory"].map((name) => join(root, name)),
    installations: [join(root, "tools/image")],
    env: { VOLTA_HOME: root },
  };
}

function rustup({ home, hasProgram }: Surroundings): Needs | undefined {
  const root = folderIn("RUSTUP_HOME", home, ".rustup");
  if (!hasProgram("rustup") || !realPathOf(root)) return undefined;
  return {
    read: ["settings.toml", "toolchains", "update-hashes"].map((name) => join(root, name)),
    above: ["rust-toolchain", "rust-toolchain.toml"],
    env: { RUSTUP_HOME: root, RUSTUP_AUTO_INSTALL: "0" },
  };
}

function cargo(around: Surroundings): Needs | undefined {
  if (!around.hasProgram("cargo")) return undefined;
  const root = folderIn("CARGO_HOME", around.home, ".cargo");
  const above = [".cargo/config.toml", ".cargo/config"];
  if (!usesCache(root, around, ".cargo/registry")) return { above };
  return {
    read: [join(root, "registry"), join(root, "git")],
    settings: [join(root, "config.toml"), join(root, "config")],
    above,
    env: { CARGO_HOME: root, ...!around.hasNetwork && { CARGO_NET_OFFLINE: "true" } },
  };
}

/** What `pip install --user` has installed. */
function userPackages({ home, folders }: Surroundings): Needs | undefined {
  const root = folderIn("PYTHONUSERBASE", home, ".local");
  const hasPackages = entriesOf(join(root, "lib")).some(({ name }) => name.startsWith("python"));
  return hasPackages && folders.includes(join(root, "bin")) ? { env: { PYTHONUSERBASE: root } } : undefined;
}

/** The interpreters that uv's virtual environments link to. */
function uv({ home, hasProgram }: Surroundings): Needs | undefined {
  const root = folderIn("UV_PYTHON_INSTALL_DIR", dataHome(home), "uv/python");
  if (!hasProgram("uv") || !realPathOf(root)) return undefined;
  return { installations: [root], above: [".python-version"], env: { UV_PYTHON_INSTALL_DIR: root } };
}

function corepack(around: Surroundings): Needs | undefined {
  const root = folderIn("COREPACK_HOME", folderIn("XDG_CACHE_HOME", around.home, ".cache"), "node/corepack");
  if (!around.hasProgram("corepack") || !usesCache(root, around, ".cache/node/corepack")) return undefined;
  return { read: [root], env: { COREPACK_HOME: root } };
}

/** The programs in pnpm's folder are scripts that run the packages in its subfolders. */
function pnpm({ home, folders }: Surroundings): Needs | undefined {
  const root = folderIn("PNPM_HOME", dataHome(home), "pnpm");
  return folders.includes(root) ? { read: [join(root, "global"), join(root, ".tools")] } : undefined;
}

function go(around: Surroundings): Needs | undefined {
  const root = folderIn("GOMODCACHE", folderIn("GOPATH", around.home, "go").split(":")[0], "pkg/mod");
  if (!around.hasProgram("go") || !usesCache(root, around, "go/pkg/mod")) return undefined;
  return { read: [root], env: { GOMODCACHE: root } };
}

/** A command with the network must be able to add to its cache, so it keeps a private one in its home folder. */
function usesCache(folder: string, { hasNetwork, privateHome, isWritable }: Surroundings, inHome: string): boolean {
  if (privateHome !== undefined && realPathOf(join(privateHome, inHome))) return false;
  const real = realPathOf(folder);
  return real !== undefined && (!hasNetwork || isWritable(real));
}

function dataHome(home: string): string {
  return folderIn("XDG_DATA_HOME", home, ".local/share");
}

/** The path in one of the user's variables, or else its default. */
export function folderIn(variable: string, parent: string, name: string): string {
  const value = Deno.env.get(variable);
  return value && isAbsolute(value) ? join(value, ".") : join(parent, name);
}
