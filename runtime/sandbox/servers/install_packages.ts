// Fetches a server's packages in a sandbox of their own, which holds neither the workspace nor the user's logins.
import { basename, dirname, join } from "node:path";
import { canonicalPath } from "../../core/files/canonical_path.ts";
import { infoAt, leadsToFolder, realPathOf } from "../../core/files/disk.ts";
import { relativeTo } from "../../core/files/relative_path.ts";
import { isObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { ToolError } from "../../core/result.ts";
import { idOf } from "../../core/sha256.ts";
import { percentDecoded } from "../../core/url.ts";
import { lockFile } from "../../state/file_lock.ts";
import { userHome } from "../../state/home.ts";
import { makePrivateFolder, readCached, removeIfThere, writePrivateFile } from "../../state/private_file.ts";
import type { Reaper } from "../process/reaper.ts";
import { groupEnded, killGroup } from "../process/process_group.ts";
import { withoutCredentials } from "../scan/secret_content.ts";
import { folderIn } from "../toolchain/managers.ts";
import { entriesOf, isInside, isProgram, startOf } from "../toolchain/readable_paths.ts";
import { type Pin, readPin, writePin } from "./pins.ts";
import type { PackageRun } from "./runners.ts";
import {
  locateProgram,
  type ProgramEgress,
  type Spawned,
  spawnWalled,
  type Surroundings,
  toolchainFor,
  type WalledProgram,
  wallSpecFor,
} from "./walled_program.ts";

type Network = WalledProgram["network"];

export interface Fetch {
  run: PackageRun;
  /** The file of `npx` or `uvx`. */
  runner: string;
  /** From `packagesFolder`. */
  folder: string;
  /** The entry's variables. The installer gets only those that are meant for it. */
  env: Record<string, string>;
  /** Leads to public hosts and to the registries at these URLs. `undefined` if the wall cannot force a proxy. */
  proxyTo(registries: string[]): ProgramEgress | undefined;
  surroundings: Surroundings;
  reaper: Reaper;
  signal: AbortSignal;
}

/** One fetch's own folders, and the way to run the package manager in them. */
interface Site {
  target: string;
  home: string;
  run(step: Step): Promise<void>;
}

interface Step {
  args: string[];
  env?: Record<string, string>;
  /** Local folders that serve as registries. */
  read?: string[];
  network: Network;
  /** A sentence on what this wall takes from the step, for when that fails. */
  restriction?: string;
}

type Installed = Pick<Pin, "installed" | "programs" | "program" | "digest">;

const SETTINGS_BYTES = 256 * 1024;
const OUTPUT_CHARS = 1_500;
const NO_LOGIN = "Your own registry logins are not passed on. Give one in the entry's env, as " +
  "npm_config_//HOST/:_authToken or in UV_INDEX.";
const NPM_SETTING = /^((@[\w.-]+:)?registry|before|min[-_]release[-_]age)\b/i;
const NPM_BUILD_SETTING = /^(nodedir|python|dist[-_]?url)\b/i;
const UV_SETTING =
  /^UV_((DEFAULT_|EXTRA_)?INDEX(_URL|_STRATEGY)?|FIND_LINKS|EXCLUDE_NEWER|NATIVE_TLS|SYSTEM_CERTS|PYTHON)$/;
/** The packages are read-only later, so Python could not keep their bytecode. With `-S` it runs none of their code. */
const COMPILE_AND_REPORT = `import compileall, os, sys
compileall.compile_dir(os.path.join(os.path.dirname(os.path.dirname(sys.executable)), "lib"), quiet=2)
with open(sys.argv[1], "w") as report: report.write(sys.executable)`;

/** The pinned packages, which are fetched if there are none. With `again` they are fetched anyway. */
export async function pinnedPackages(fetch: Fetch, again = false): Promise<Pin> {
  const { folder, signal } = fetch;
  const isPresent = (pin?: Pin): pin is Pin => pin !== undefined && infoAt(join(folder, pin.folder)) !== undefined;
  const found = readPin(folder);
  if (isPresent(found) && !again) return found;

  using lock = await lockFile(join(folder, "lock"), LIMITS.serverFetchMs, signal);
  if (!lock) throw new ToolError("Another toolcrib is still fetching its packages.");
  const before = readPin(folder);
  if (isPresent(before) && !again) return before;
  // The folder that is pinned now stays, since a server may be running from it.
  for (const { name, isDirectory } of entriesOf(folder)) {
    if (isDirectory && name !== before?.folder) removeIfThere(join(folder, name));
  }
  const name = crypto.randomUUID().slice(0, 8);
  const installed = await installInto(join(folder, name), fetch);
  const updates = before ? before.updates + Number(before.digest !== installed.digest) : 0;
  const pin = { folder: name, ...installed, updates, fetched: new Date().toISOString() };
  writePin(folder, pin);
  return pin;
}

async function installInto(target: string, fetch: Fetch): Promise<Installed> {
  const home = `${target}.home`;
  for (const folder of [target, join(home, "tmp")]) makePrivateFolder(folder);
  try {
    const install = fetch.run.manager === "npm" ? installWithNpm : installWithUv;
    return await install(fetch, siteOf(fetch, target, home));
  } catch (error) {
    removeIfThere(target);
    throw error;
  } finally {
    removeIfThere(home);
  }
}

function siteOf({ run, runner, surroundings, reaper, signal }: Fetch, target: string, home: string): Site {
  const beside = join(dirname(runner), run.manager);
  const manager = isProgram(beside) ? beside : locateProgram(run.manager, home, surroundings.workspace);
  const toolchain = toolchainFor(manager, surroundings, []);
  for (const file of toolchain.shell?.homeLinks ?? []) Deno.symlinkSync(file, join(home, basename(file)));
  const places = { cwd: target, home, temporary: join(home, "tmp"), write: [target] };
  // uv downloads a Python only if the user has none of its own.
  const pythons = toolchain.env.UV_PYTHON_INSTALL_DIR;
  const hasPythons = pythons !== undefined && entriesOf(pythons).some(({ name }) => !name.startsWith("."));
  const ownEnv = { NO_COLOR: "1", UV_PYTHON_INSTALL_DIR: hasPythons ? pythons : join(target, "python") };
  return {
    target,
    home,
    async run({ args, env = {}, read = [], network, restriction }) {
      const program = { ...places, argv: [manager, ...args], env: { ...env, ...ownEnv }, read, toolchain, network };
      const spawned = spawnWalled(program, surroundings.wall, wallSpecFor(program, surroundings));
      const failure = await failureOf(spawned, reaper, signal);
      if (failure === undefined) return;
      const causes = [failure, ...spawned.refusalsSince(0), ...restriction ? [restriction] : []];
      if (/\bE?40[13]\b/.test(failure)) causes.push(NO_LOGIN);
      throw new ToolError(`${run.specs.join(" and ")} could not be fetched: ${causes.join("\n")}`);
    },
  };
}

/** Waits for an installer, and gives the end of what it printed if it failed. */
async function failureOf({ child, ready }: Spawned, reaper: Reaper, cancel: AbortSignal): Promise<string | undefined> {
  let output = "";
  const keep = async (stream: ReadableStream<BufferSource>) => {
    for await (const text of stream.pipeThrough(new TextDecoderStream())) output = (output + text).slice(-OUTPUT_CHARS);
  };
  let isLate = false;
  const kill = () => killGroup(child.pid);
  const timer = setTimeout(() => {
    isLate = true;
    kill();
  }, LIMITS.serverFetchMs);
  cancel.addEventListener("abort", kill);
  if (cancel.aborted) kill();
  const drained = Promise.allSettled([keep(child.stdout), keep(child.stderr), ready.then(() => child.stdin.close())]);
  await reaper.watch(child.pid).catch(kill);
  const { success } = await child.status;
  clearTimeout(timer);
  cancel.removeEventListener("abort", kill);
  await Promise.all([groupEnded(child.pid), drained]);
  reaper.forget(child.pid);
  if (success) return undefined;
  return isLate ? `it took over ${LIMITS.serverFetchMs / 1000} s.` : output.trim();
}

/** The user's settings for npm, as the lines of one .npmrc in which the last counts. They hold no login. */
function npmSettingsOfUser(runner: string): string[] {
  const files = [
    "/etc/npmrc",
    folderIn("NPM_CONFIG_GLOBALCONFIG", dirname(dirname(runner)), join("etc", "npmrc")),
    folderIn("NPM_CONFIG_USERCONFIG", userHome() ?? "/", ".npmrc"),
  ];
  const variables = Object.entries(Deno.env.toObject()).filter(([name]) => /^npm_config_/i.test(name))
    .map(([name, value]) => `${name.slice("npm_config_".length).toLowerCase().replaceAll("_", "-")}=${value}`);
  const text = [...files.map((file) => startOf(file, SETTINGS_BYTES) ?? ""), ...variables].join("\n");
  return withoutCredentials(text).split("\n").map((line) => line.trim());
}

/** Install scripts run in a second step, which gets none of the entry's variables. */
async function installWithNpm({ run, runner, env, proxyTo }: Fetch, site: Site): Promise<Installed> {
  const { target, home } = site;
  const usersSettings = npmSettingsOfUser(runner);
  const settings = usersSettings.filter((line) => NPM_SETTING.test(line));
  writePrivateFile(join(target, "package.json"), "{}");
  const given = Object.entries(env).filter(([name]) => /^npm_config_/i.test(name));
  const variables = Object.fromEntries(given.filter(([name]) => !isNpmLogin(name)));
  const logins = given.filter(([name]) => isNpmLogin(name)).map(([name, value]) =>
    `${name.replace(/^\w+/, "")}=${value}`
  );
  writePrivateFile(join(home, ".npmrc"), [...settings, ...logins].join("\n"));
  const common = [`--prefix=${target}`, "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
  const urls = urlsIn([...settings, ...Object.values(variables), ...run.options, ...run.specs]);
  const args = ["install", ...common, ...run.options, "--ignore-scripts", "--package-lock", "--", ...run.specs];
  await site.run({ args, env: variables, network: proxyTo(urls) ?? true });

  const locked = Object.entries(objectIn(join(target, "package-lock.json"), "packages"));
  const [name = ""] = Object.keys(objectIn(join(target, "package.json"), "dependencies"));
  const main = locked.find(([path]) => path === `node_modules/${name}`)?.[1];
  if (!isObject(main)) throw new ToolError(`npm did not say what it installed for ${run.specs.join(" and ")}.`);
  const hasScripts = locked.some(([, one]) => isObject(one) && one.hasInstallScript);
  if (hasScripts && !run.options.includes("--ignore-scripts")) {
    removeIfThere(home);
    makePrivateFolder(join(home, "tmp"));
    const forBuilds = usersSettings.filter((line) => NPM_BUILD_SETTING.test(line));
    writePrivateFile(join(home, ".npmrc"), forBuilds.join("\n"));
    const proxy = proxyTo(urlsIn(forBuilds));
    const restriction = proxy ? undefined : "Without bubblewrap, install scripts have no network.";
    await site.run({ args: ["rebuild", ...common], network: proxy ?? false, restriction });
  }
  const programs = Object.entries(isObject(main.bin) ? main.bin : {});
  const isOneFile = new Set(programs.map(([, file]) => file)).size === 1;
  return {
    installed: `${name}@${main.version}`,
    programs: join("node_modules", ".bin"),
    program: isOneFile ? programs[0][0] : basename(name),
    digest: idOf(JSON.stringify(locked.map(([path, one]) => isObject(one) && [path, one.version, one.integrity]))),
  };
}

/**
 * Has uvx make the environment that it would run the server in. `uv tool install` would refuse a package whose program
 * comes from a dependency. A package that comes as source is built by its own code, so only behind the proxy.
 */
async function installWithUv({ run, env, proxyTo, surroundings }: Fetch, site: Site): Promise<Installed> {
  const { target, home } = site;
  const [spec] = run.specs;
  const usersFile = join(folderIn("XDG_CONFIG_HOME", userHome() ?? "/", ".config"), "uv", "uv.toml");
  const settings = withoutCredentials(
    startOf(usersFile, SETTINGS_BYTES) ?? startOf("/etc/uv/uv.toml", SETTINGS_BYTES) ?? "",
  );
  writePrivateFile(join(home, ".config", "uv", "uv.toml"), settings);
  const variables = uvVariables(env);
  const sources = [settings.replace(/^\s*[\w-]+-dir\s*=.*/gm, ""), ...Object.values(variables), ...run.options];
  const proxy = proxyTo(urlsIn([...sources, ...run.specs]));
  const forbidsBuilds = !proxy && !run.options.includes("--no-build");
  const options = ["--quiet", "--link-mode=hardlink", ...forbidsBuilds ? ["--no-build"] : [], ...run.options];
  const report = join(target, "interpreter");
  await site.run({
    args: ["tool", "run", ...options, `--from=${spec}`, "python", "-I", "-S", "-c", COMPILE_AND_REPORT, report],
    env: { ...variables, UV_CACHE_DIR: join(target, "cache") },
    read: localIndexesIn(sources, surroundings),
    network: proxy ?? true,
    restriction: forbidsBuilds ? "Without bubblewrap, no package is built from source." : undefined,
  });

  const programs = realPathOf(dirname(startOf(report, SETTINGS_BYTES) ?? "/"));
  const inside = programs && relativeTo(canonicalPath(target), programs);
  if (!inside) throw new ToolError(`uv did not say where it installed ${spec}.`);
  const libraries = join(dirname(programs), "lib");
  const sitePackages = join(libraries, entriesOf(libraries).at(0)?.name ?? "", "site-packages");
  const packages = entriesOf(sitePackages).flatMap(({ name }) => /^(.+)\.dist-info$/.exec(name)?.[1] ?? []).sort();
  // A package that comes from a URL records it, with its commit or hash.
  const originOf = (one: string) => startOf(join(sitePackages, `${one}.dist-info`, "direct_url.json"), SETTINGS_BYTES);
  const prefix = `${/^[\w.-]*/.exec(spec)![0].replace(/[-.]/g, "_").toLowerCase()}-`;
  const main = packages.find((one) => one.toLowerCase().startsWith(prefix)) ?? packages.find(originOf) ?? "";
  const [name, version] = main.split("-").map((part) => part.replaceAll("_", "-"));
  return {
    installed: version ? `${name}@${version}` : spec,
    programs: inside,
    program: name,
    digest: idOf(JSON.stringify(packages.map((one) => [one, originOf(one)]))),
  };
}

/** The user's own settings come without their logins. A login that the entry gives is passed on. */
function uvVariables(ofEntry: Record<string, string>) {
  const users = Object.entries(Deno.env.toObject()).filter(([name]) => UV_SETTING.test(name));
  return Object.fromEntries([
    ...users.map(([name, value]) => [name, withoutCredentials(value)] as const),
    ...Object.entries(ofEntry).filter(([name]) => name.startsWith("UV_")),
  ]);
}

function urlsIn(texts: string[]): string[] {
  return texts.flatMap((text) => text.match(/https?:\/\/[^\s"']+/g) ?? []);
}

/**
 * The folders that uv's settings name as an index or for `--find-links`. None is protected or the workspace's, or holds
 * a home.
 */
function localIndexesIn(settings: string[], { workspace, externalPaths }: Surroundings): string[] {
  const named = settings.flatMap((text) => text.match(/(?<=^|file:\/\/|[\s=,"'])\/[^\s,"']+/g) ?? []);
  // A mirror keeps its files beside `simple`.
  const mirrors = named.flatMap((path) => basename(path) === "simple" ? [path, dirname(path)] : [path]);
  const folders = mirrors.flatMap((path) => realPathOf(percentDecoded(path)) ?? []).filter(leadsToFolder);
  const isApart = (folder: string) => !isInside(folder, workspace) && !isInside(workspace, folder);
  const isHidden = (folder: string) => externalPaths.hidden.some((one) => isInside(folder, one));
  return folders.filter((folder) => isApart(folder) && !isHidden(folder) && !isInside(userHome() ?? "/", folder));
}

/** Whether a variable holds a setting of one registry, as `npm_config_//registry.example/:_authToken` does. */
export function isNpmLogin(name: string): boolean {
  return /^npm_config_\/\//i.test(name);
}

function objectIn(file: string, key: string): Record<string, unknown> {
  const data = infoAt(file)?.isFile ? readCached(file) : undefined;
  return isObject(data) && isObject(data[key]) ? data[key] : {};
}
