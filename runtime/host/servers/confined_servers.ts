// Starts the mounted servers that have a `sandbox`: with their pinned packages, behind the wall, and under watch.
import { basename, delimiter, join, resolve } from "node:path";
import type { AuditLog } from "../../audit/log.ts";
import type { StartConfined } from "../../catalog/mounted/stdio_link.ts";
import { infoAt, leadsToFolder } from "../../core/files/disk.ts";
import { own } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { idOf } from "../../core/sha256.ts";
import { guardsStartupFiles } from "../../policy/decide.ts";
import type { StdioServer } from "../../policy/policy.ts";
import { masksMissSpellings, MISSED_SPELLINGS } from "../../sandbox/folding_disk.ts";
import { sandboxInWords } from "../../sandbox/grants.ts";
import type { SecretKeeper } from "../../sandbox/network/secret_keeper.ts";
import type { Reaper } from "../../sandbox/process/reaper.ts";
import { MemoryWatch } from "../../sandbox/process/memory_watch.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { isNpmLogin, pinnedPackages } from "../../sandbox/servers/install_packages.ts";
import { foldersToList } from "../../sandbox/servers/own_code.ts";
import { packagesFolder, type Pin } from "../../sandbox/servers/pins.ts";
import { type PackageRun, packageRunOf } from "../../sandbox/servers/runners.ts";
import { ServerProcess } from "../../sandbox/servers/server_process.ts";
import { locateProgram, type Surroundings, toolchainFor } from "../../sandbox/servers/walled_program.ts";
import { entriesOf, isInside, isProgram } from "../../sandbox/toolchain/readable_paths.ts";
import type { HomeFolders } from "../../state/home.ts";
import { makePrivateFolder, removeIfThere } from "../../state/private_file.ts";
import { programLimits } from "../../workspace/context.ts";
import type { WorkspaceRegistry } from "../../workspace/registry.ts";
import { needsBubblewrap, whyUnenforceable } from "./enforceable.ts";
import { deniedToServer, firstUncovered, gitHomeOf, guardsOf, joined, reachOf } from "./reach.ts";
import { ServerEgress } from "./server_egress.ts";

interface Dependencies {
  sandbox: Sandbox;
  workspaces: WorkspaceRegistry;
  audit: AuditLog;
  home: HomeFolders;
  warn(line: string): void;
}

type Launch = Parameters<StartConfined>[0];

/** What a server runs. `packages` is the folder that they were fetched into. */
interface Start {
  argv: string[];
  packages?: { folder: string; programs: string };
}

/** Programs that keep their data beside their code, which is read-only, unless a variable names another file. */
const DATA_FILES: Record<string, [variable: string, name: string]> = {
  "mcp-server-memory": ["MEMORY_FILE_PATH", "memory.jsonl"],
};

/**
 * While a server can write the workspace, a startup file that the user makes there is set aside like one of its own. These
 * programs keep nothing in memory, so they are ended between calls.
 */
const STATELESS = /^mcp-server-(filesystem|git)$/;

const OF_ANY_ENVIRONMENT = /^(python|pydoc|(de)?activate)/;

export class ConfinedServers {
  readonly #memory = new MemoryWatch();

  constructor(private readonly parts: Dependencies) {}

  /** Throws a `ToolError` that names the server. */
  async start(launch: Launch): Promise<ServerProcess> {
    let secrets: SecretKeeper | undefined;
    try {
      secrets = await this.#secretsOf(launch.server);
      return await this.#start(launch, secrets);
    } catch (error) {
      secrets?.[Symbol.dispose]();
      const code = error instanceof ToolError ? error.code : "FAILED";
      throw new ToolError(`The server ${launch.server.name} was not started. ${messageOf(error)}`, code);
    }
  }

  /** Fetches a server's packages again. `undefined` if it has none. */
  async update(server: StdioServer, reaper: Reaper): Promise<Pin | undefined> {
    const { signal } = new AbortController();
    const run = packageRunOf(server.command, server.args);
    return run && await this.#packages(run, { server, reaper, signal }, await this.#surroundings(server), true);
  }

  async #secretsOf({ sandbox }: StdioServer): Promise<SecretKeeper | undefined> {
    if (!sandbox?.secrets) return undefined;
    const { SecretKeeper } = await import("../../sandbox/network/secret_keeper.ts");
    return await SecretKeeper.open(sandbox.secrets, this.parts.home.cache);
  }

  async #start(launch: Launch, secrets?: SecretKeeper): Promise<ServerProcess> {
    const { server, principal, signal } = launch;
    const { workspaces, home: { state }, warn } = this.parts;
    const sandbox = server.sandbox!;
    const surroundings = await this.#surroundings(server);
    const { wall, workspace, externalPaths } = surroundings;
    const { argv, packages } = await this.#startOf(launch, surroundings);

    const terms = this.#termsOf(server);
    const reach = await reachOf(server, workspaces, this.parts.home);
    if (reach.folders.some(({ context }) => masksMissSpellings(wall, context.workspace.path))) {
      const advice = "Move the folder to another disk, or remove the server's sandbox to run it unconfined.";
      throw new ToolError(`It could reach protected files: ${MISSED_SPELLINGS}. ${advice}`, "NOT_PERMITTED");
    }
    const uncovered = wall.masksPaths ? undefined : firstUncovered(reach, externalPaths);
    if (uncovered) {
      throw new ToolError(
        needsBubblewrap(`keep it from changing ${uncovered}`, "grant it only reading"),
        "NOT_PERMITTED",
      );
    }
    const { read, write } = reach;
    const isNearWorkspace = [...read, ...write].some((path) => isInside(path, workspace) || isInside(workspace, path));
    const toolchain = toolchainFor(packages ? this.#locate(server, workspace) : argv[0], surroundings, write);
    const gitHome = reach.folders.length > 0 ? await gitHomeOf(reach, surroundings, state) : undefined;
    signal.throwIfAborted();

    const home = serverHome(state, workspace, server.name, principal);
    makePrivateFolder(home);
    for (const file of toolchain.shell?.homeLinks ?? []) {
      if (!infoAt(join(home, basename(file)))) Deno.symlinkSync(file, join(home, basename(file)));
    }
    const knownName = knownNameOf(argv);
    const dataFile = own(DATA_FILES, knownName);
    const env = {
      ...gitHome && { GIT_CONFIG_GLOBAL: join(gitHome, ".gitconfig") },
      ...dataFile && { [dataFile[0]]: join(home, dataFile[1]) },
      // A project's environment is read-only, so `uv run` must use it as it is.
      UV_NO_SYNC: "1",
      // Their requests would only be refused and logged.
      DO_NOT_TRACK: "1",
      FASTMCP_CHECK_FOR_UPDATES: "off",
      ...Object.fromEntries(Object.entries(server.env).filter(([name]) => !packages || !isNpmLogin(name))),
      PATH: [packages?.programs ?? [], server.env.PATH ?? toolchain.env.PATH].flat().join(delimiter),
    };
    const guards = guardsOf(reach, surroundings, state);
    const { startup, ...covers } = joined(reach.folders);
    covers.readOnly.push(...startup, ...guards.flatMap(({ placeholders }) => placeholders));
    // The name is short, since the path of a Unix socket in it can have only 107 bytes.
    const temporary = join(surroundings.cache, "tools", `server-${crypto.randomUUID().slice(0, 8)}`);
    makePrivateFolder(temporary);
    const program = {
      argv,
      env,
      toolchain,
      cwd: server.cwd !== undefined || isNearWorkspace ? resolve(workspace, server.cwd ?? ".") : home,
      home,
      temporary,
      read: [...read, ...reach.named, ...[packages?.folder ?? [], gitHome ?? []].flat()],
      write,
      listed: foldersToList(sandbox.code ?? []),
      covers,
      onlyReads: write.length === 0,
      network: sandbox.net === true || (this.#egressOf(launch, surroundings) ?? false),
      secrets,
    };
    return await ServerProcess.start(program, surroundings, {
      name: server.name,
      grants: sandboxInWords(sandbox, workspace).join("; "),
      folders: reach.folders.map(({ context, paths }) => ({
        root: context.workspace.path,
        protection: context.scan().protection,
        hidden: paths.hidden,
      })),
      guards,
      idleMs: guards.length > 0 && STATELESS.test(knownName) ? LIMITS.serverIdleMs : undefined,
      memory: this.#memory,
      memoryMb: workspaces.entries[0].policy.known.limits.memoryMb ?? programLimits().memoryMb,
      isUnderSamePolicy: () => this.#termsOf(server) === terms,
      ended(repairs) {
        for (const line of repairs) warn(`The server ${server.name} was running. ${line}`);
        removeIfThere(temporary);
        secrets?.[Symbol.dispose]();
      },
    });
  }

  async #surroundings(server: StdioServer): Promise<Surroundings> {
    const { sandbox, workspaces, home } = this.parts;
    const wall = await sandbox.wall();
    const problem = whyUnenforceable(server.sandbox!, wall);
    if (problem) throw new ToolError(problem, "NOT_PERMITTED");
    const { workspace, externalPaths } = await workspaces.current(workspaces.all[0].name);
    return { wall, install: sandbox.install, cache: home.cache, workspace: workspace.path, externalPaths };
  }

  async #startOf(launch: Launch, surroundings: Surroundings): Promise<Start> {
    const { server } = launch;
    const cwd = resolve(surroundings.workspace, server.cwd ?? ".");
    if (!leadsToFolder(cwd)) throw new ToolError(`Its cwd, ${cwd}, is no folder.`);
    const run = packageRunOf(server.command, server.args);
    if (!run) return { argv: [this.#locate(server, surroundings.workspace), ...server.args] };
    const pin = await this.#packages(run, launch, surroundings);
    const folder = join(packagesFolder(this.parts.home.state, run, server.env), pin.folder);
    const programs = join(folder, pin.programs);
    const name = run.program ?? pin.program ?? "";
    const file = join(programs, name);
    if (isProgram(file)) return { argv: [file, ...run.args], packages: { folder, programs } };
    const others = entriesOf(programs).map((entry) => entry.name).filter((one) => !OF_ANY_ENVIRONMENT.test(one));
    throw new ToolError(`${pin.installed} has no program ${name}. It brings ${others.join(", ") || "none"}.`);
  }

  #packages(run: PackageRun, launch: Launch, surroundings: Surroundings, again = false) {
    const { server, reaper, signal } = launch;
    const runner = this.#locate(server, surroundings.workspace);
    const folder = packagesFolder(this.parts.home.state, run, server.env);
    const proxyTo = (registries: string[]) => this.#egressOf(launch, surroundings, registries);
    return pinnedPackages({ run, runner, folder, env: server.env, proxyTo, surroundings, reaper, signal }, again);
  }

  /** `registries` is given for an installer. `undefined` if the wall cannot force a program through the proxy. */
  #egressOf(
    { server: { name, sandbox }, principal }: Launch,
    { wall, workspace }: Surroundings,
    registries?: string[],
  ) {
    if (!wall.forcesProxy) return undefined;
    const { workspaces, audit, warn } = this.parts;
    const { network } = workspaces.entries[0].policy.known;
    const net = sandbox!.net === true ? ["*"] : sandbox!.net;
    const source = { frontend: "server", session: crypto.randomUUID(), principal, tool: name, workspace };
    return new ServerEgress({ server: name, net, network, registries }, (facts) => {
      try {
        audit.record({ ...source, ...facts }, { fields: [], values: [] });
      } catch (error) {
        warn(messageOf(error));
      }
    });
  }

  #locate({ command, cwd = ".", env }: StdioServer, workspace: string): string {
    return locateProgram(command, resolve(workspace, cwd), workspace, env.PATH);
  }

  /** All that decides how a server is confined, apart from its entry and the files that a scan finds. */
  #termsOf(server: StdioServer): string {
    const { workspaces } = this.parts;
    const { workspace, write } = server.sandbox!;
    const writable = [...workspace === "write" ? [workspaces.all[0].path] : [], ...write];
    const isWritable = (file: string) => writable.some((folder) => isInside(file, folder));
    return JSON.stringify(workspaces.entries.map(({ policy: { known } }) => [
      [known.protect, known.unprotect, known.pinnedProtect, known.network, known.limits.memoryMb],
      writable.length > 0 && [
        deniedToServer(known, server),
        guardsStartupFiles(known),
        workspaces.ownFiles().filter(isWritable),
        known.servers.map((one) => one.transport === "stdio" && [one.command, one.args, one.cwd]),
      ],
    ]));
  }
}

/** A server's usual program name, also where an interpreter starts a reference server's script or module. */
function knownNameOf([program, first = "", second = ""]: string[]): string {
  if (first === "-m") return second.replaceAll("_", "-");
  const reference = /@modelcontextprotocol\/(server-\w+)\/dist\/index\.js$/.exec(first)?.[1];
  return reference ? `mcp-${reference}` : basename(program);
}

/** The private folder of one server in one workspace. A remote caller with a process of its own has its own. */
export function serverHome(state: string, workspace: string, name: string, principal?: string): string {
  return join(state, "servers", "homes", `${name}-${idOf(JSON.stringify([workspace, principal]))}`);
}
