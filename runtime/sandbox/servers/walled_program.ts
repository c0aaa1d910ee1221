// Starts a program behind a kernel wall, with no guest around it: a confined server, or the installer of its packages.
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { realPathOf } from "../../core/files/disk.ts";
import { PROGRAM_ENDINGS } from "../../core/platform.ts";
import { ToolError } from "../../core/result.ts";
import { idOf } from "../../core/sha256.ts";
import { writePrivateFile } from "../../state/private_file.ts";
import type { Confinement, ProtectedPaths, Toolchain } from "../confinement.ts";
import { NO_GRANTS } from "../grants.ts";
import type { Installation } from "../installation.ts";
import { userCertificates } from "../network/certificate_settings.ts";
import type { Egress } from "../network/egress.ts";
import { listenOnLoopback, LOOPBACK_NAMES } from "../network/listeners.ts";
import { NameServer, RESOLVER_VARIABLES } from "../network/name_server.ts";
import { afterOneLine, SandboxNetwork } from "../network/sandbox_network.ts";
import type { SecretKeeper } from "../network/secret_keeper.ts";
import { pathFolders } from "../programs.ts";
import { holdsSecret } from "../scan/secret_content.ts";
import { isInside, isProgram, routeTo } from "../toolchain/readable_paths.ts";
import { toolchainOf } from "../toolchain/toolchain.ts";
import type { Wall } from "../walls/wall.ts";
import { maskedCopies, pathsToMask, systemPaths, type WallSpec } from "../walls/wall_spec.ts";

/** What all such programs of one workspace have in common. */
export interface Surroundings {
  wall: Wall;
  install: Installation;
  /** toolcrib's cache folder. */
  cache: string;
  workspace: string;
  externalPaths: Confinement["externalPaths"];
}

export interface WalledProgram {
  /** The program's absolute path, then its arguments. */
  argv: string[];
  /** It goes over the variables that the sandbox sets. */
  env: Record<string, string>;
  toolchain: Toolchain;
  cwd: string;
  /** Folders of its own, which it can write. */
  home: string;
  temporary: string;
  read: string[];
  write: string[];
  /** Folders in which it may see the names. */
  listed?: string[];
  covers?: Pick<ProtectedPaths, "hidden" | "readOnly" | "masked" | "anchored">;
  /** It must not even set the mode or times of a file, which Landlock cannot limit to some folders. */
  onlyReads?: boolean;
  /** `true` is the whole network, with no proxy. */
  network: ProgramEgress | boolean;
  secrets?: SecretKeeper;
}

export interface ProgramEgress extends Egress {
  /** The ports at which a program that ignores the proxy variables can reach a host. */
  portsOf(host: string): number[];
  /** A sentence for each host that was refused since a time of `performance.now()`. */
  refusalsSince(time: number): string[];
}

export interface Spawned {
  child: Deno.ChildProcess;
  /** Resolves once the program itself may run. Nothing may be written to it sooner. */
  ready: Promise<void>;
  /** A sentence for each thing that has kept it from the network since a time of `performance.now()`. */
  refusalsSince(time: number): string[];
}

const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]);
/** These would act on the wall's own program, before it has confined anything. So they are set only behind it. */
const LOADER_VARIABLE = /^(LD_|GCONV_PATH$|GLIBC_|LOCPATH$|NODE_OPTIONS$|DENO_(?!.*TOKEN))/;
/** The shell that waits for the proxy drops a variable with any other name, so those are set behind it too. */
const SHELL_NAME = /^[A-Za-z_]\w*$/;
const USERS_FILE = "/etc/passwd";

/** The file that a command names. `path` is the entry's own PATH, if it sets one. */
export function locateProgram(command: string, cwd: string, workspace: string, path?: string): string {
  const folders = path?.split(delimiter).filter(Boolean) ?? pathFolders(workspace).outside;
  const isPath = command.includes("/") || command !== basename(command);
  const candidates = isPath ? [command] : folders.map((folder) => join(folder, command));
  const file = candidates.flatMap((one) => PROGRAM_ENDINGS.map((ending) => resolve(cwd, one + ending))).find(isProgram);
  if (file !== undefined) return file;
  throw new ToolError(`There is no program ${JSON.stringify(command)}${isPath ? "" : " on the PATH"}.`);
}

/** The user's toolchain without its package caches, with the folder of `program` first on the PATH. */
export function toolchainFor(program: string, { workspace, externalPaths }: Surroundings, write: string[]): Toolchain {
  const grants = { ...NO_GRANTS, run: [program], shell: { network: true, read: [], write } };
  const toolchain = toolchainOf({ grants, workspace, externalPaths }, true);
  const isKnown = pathFolders(workspace).outside.includes(dirname(program));
  const PATH = [...isKnown ? [] : [dirname(program)], toolchain.env.PATH].join(delimiter);
  return { ...toolchain, env: { ...toolchain.env, PATH } };
}

export function wallSpecFor(program: WalledProgram, { wall, install, cache, workspace, externalPaths }: Surroundings) {
  const { toolchain, cwd, home, temporary, covers, network } = program;
  const write = [...program.write, home, temporary];
  const granted = [...program.read, ...write];
  const isGranted = (path: string) => granted.some((folder) => isInside(path, folder));
  const certificates = network ? Object.values(userCertificates()) : [];
  if (program.secrets) certificates.push(program.secrets.rootsFile);
  const secretSettings = covers?.masked.filter(holdsSecret) ?? [];
  const hidden = covers?.hidden.filter((path) => !covers.masked.includes(path) || secretSettings.includes(path)) ?? [];
  const masks = join(cache, "packages", "masked");
  // The workspace may lie in a system folder, such as /opt.
  const ungranted = [workspace, USERS_FILE].filter((path) => !isGranted(path) && path !== "/");
  const links = granted.flatMap((path) => routeTo(path)?.links ?? []);
  return {
    system: systemPaths({ network: network === true, startsPrograms: true }),
    read: [...toolchain.read, ...certificates, ...[...program.read, ...isGranted(cwd) ? [cwd] : []].flatMap(real)],
    write: write.flatMap(real),
    listed: [...toolchain.listed, ...program.listed ?? []],
    links: new Map([...toolchain.links, ...links.map((link) => [link, realPathOf(link)!] as const)]),
    hidden: [...pathsToMask(hidden.filter(exists), true), ...externalPaths.hidden, ...ungranted],
    readOnly: [...covers?.readOnly ?? [], ...externalPaths.readOnly],
    copies: maskedCopies(secretSettings, masks).set(USERS_FILE, usersFile(masks)),
    anchored: covers?.anchored ?? [],
    overlays: [],
    reading: wall.masksPaths ? undefined : { hiddenFolders: [], setsAttributes: !program.onlyReads },
    cwd,
    network: network === true,
    startsPrograms: true,
    firstStep: { deno: install.deno, main: install.firstStep, denoDir: join(cache, "packages", "wall") },
  } satisfies WallSpec;
}

export function spawnWalled(program: WalledProgram, wall: Wall, spec: WallSpec): Spawned {
  const { network, secrets } = program;
  if (typeof network === "boolean") {
    const child = network && secrets ? spawnBesideProxy(program, wall, spec, secrets) : spawn(program, wall, spec);
    return { child, ready: Promise.resolve(), refusalsSince: () => [] };
  }
  if (!wall.hasOwnNetwork) {
    const child = spawnWithProxy(program, wall, spec, network, []);
    return { child, ready: Promise.resolve(), refusalsSince: (time) => network.refusalsSince(time) };
  }
  const proxy = new SandboxNetwork(network, secrets);
  const child = spawn(program, wall, spec, { ...proxy.env, ...RESOLVER_VARIABLES });
  child.status.finally(() => proxy[Symbol.dispose]());
  let fault: string | undefined;
  const release = async () => {
    fault = await proxy.attach(
      child.pid,
      (inside) => new NameServer(inside, network, (host) => network.portsOf(host)).start(),
    );
    const input = child.stdin.getWriter();
    // If the wall has ended already, its own output says why.
    await input.write(Uint8Array.of(10)).catch(() => {});
    input.releaseLock();
  };
  return { child, ready: release(), refusalsSince: (time) => fault ? [fault] : network.refusalsSince(time) };
}

/** A program with the whole network has a proxy only for the sake of its secrets. */
function spawnBesideProxy(program: WalledProgram, wall: Wall, spec: WallSpec, secrets: SecretKeeper) {
  const anywhere: Egress = { authorize: () => Promise.resolve("any"), report() {} };
  return spawnWithProxy(program, wall, spec, anywhere, secrets.coversLoopback ? [] : LOOPBACK_NAMES);
}

/** The proxy listens on the host's loopback, for as long as the program runs. `exceptions` do not go through it. */
function spawnWithProxy(program: WalledProgram, wall: Wall, spec: WallSpec, egress: Egress, exceptions: string[]) {
  using parts = new DisposableStack();
  const proxy = parts.use(listenOnLoopback(egress, program.secrets, exceptions));
  const child = spawn({ ...program, env: { ...program.env, ...proxy.env } }, wall, { ...spec, proxyPort: proxy.port });
  const kept = parts.move();
  child.status.finally(() => kept.dispose());
  return child;
}

function spawn(program: WalledProgram, wall: Wall, spec: WallSpec, proxyEnv?: Record<string, string>) {
  const { toolchain, home, temporary, network, cwd } = program;
  const variables = {
    ...inherited(["LANG", "TZ", "USER", "LOGNAME"]),
    ...network && userCertificates(),
    ...network === true && inherited(PROXY_VARIABLES),
    ...toolchain.env,
    HOME: home,
    TMPDIR: temporary,
    ...program.env,
    ...program.secrets?.env,
    ...proxyEnv,
  };
  const { late = [], early = [] } = Object.groupBy(
    Object.entries(variables),
    ([name]) => LOADER_VARIABLE.test(name) || (proxyEnv && !SHELL_NAME.test(name)) ? "late" : "early",
  );
  const setLate = late.length > 0 ? ["/usr/bin/env", ...late.map((pair) => pair.join("="))] : [];
  const start = [...setLate, ...program.argv];
  const command = {
    argv: proxyEnv ? afterOneLine(start) : start,
    env: { ...Object.fromEntries(early), DENO_DIR: join(home, ".cache", "deno") },
  };
  const { argv, env } = wall.wrap(command, () => spec);
  const pipes = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
  return new Deno.Command(argv[0], { args: argv.slice(1), cwd, env, clearEnv: true, detached: true, ...pipes }).spawn();
}

/** A file that names only the user, for programs that look up who they are. */
function usersFile(folder: string): string {
  const line = `${Deno.env.get("USER") ?? "user"}:x:${Deno.uid()}:${Deno.gid()}::/nonexistent:/bin/sh\n`;
  const file = join(folder, idOf(line));
  if (!exists(file)) writePrivateFile(file, line);
  return file;
}

function inherited(names: string[]): Record<string, string> {
  return Object.fromEntries(Object.entries(Deno.env.toObject()).filter(([name]) => names.includes(name)));
}

function real(path: string): string[] {
  return [realPathOf(path) ?? []].flat();
}

/** A name that is not UTF-8 cannot be looked up, and is hidden all the same. */
function exists(path: string): boolean {
  return path.includes("\ufffd") || realPathOf(path) !== undefined;
}
