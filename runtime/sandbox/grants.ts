import type { FileAccess, FilledFrom, NodeUse } from "../core/frames.ts";
import {
  type BoundSecret,
  bypassesFlags,
  type Capability,
  type Classification,
  type Manifest,
  reliesOnWall,
  type ServerSandbox,
} from "../core/manifest.ts";
import { forTool, type PolicySettings } from "../policy/policy.ts";
import { isBound, variableOf } from "../policy/secret_format.ts";
import type { OpenedFolders } from "../policy/settings.ts";
import { type NetworkGrant, networkGrant, shellHosts } from "./network_grant.ts";
import type { Packages } from "./packages.ts";
import { usesPowerShell } from "./toolchain/windows_shell.ts";

/** A tool's own source and dependencies, which its process can always read. */
export interface Code {
  /** The tool file first. */
  files: string[];
  /** Which of the file's tools it is, unless the file has only a default one. */
  member?: string;
  /** Set if it imports its project's code. The process then loads this, and not `files`. */
  project?: ProjectCode;
  packages?: Packages;
  /** The hash of the sources, if they import packages that will be fetched when first needed. */
  packagesFor?: string;
  /** Its processes start without those packages, until a call fails for the lack of them. That call is run again. */
  defersPackages?: boolean;
  nodeUse?: NodeUse;
  /** It would work the same from a copy, and with no cache folder. */
  isMovable?: boolean;
  /** Set for a template tool, which has no code. */
  template?: FilledFrom;
  /** The code is not a tool, but a script or a plugin's commands or hooks. */
  isModule?: boolean;
  /** A temporary Deno cache, for code that runs only once. */
  denoDir?: string;
}

/** A tool bundled with what it imports of its project. */
export interface ProjectCode {
  folder: string;
  entry: string;
  /** Of all that went into the bundle, and of the tool file and its helpers alone. */
  hash: string;
  ownHash: string;
  usesReplacement: boolean;
  /** The module whose packages are fetched for it, if it needs any. */
  packagesOf?: string;
}

/** What a tool may reach beyond its own code and cache folder. The flags, the wall and the prompt come from this. */
export interface Grants {
  /** What it can do to the workspace through `ctx.files`. */
  access: FileAccess;
  /** Whether its process can also write there directly, with `Deno.*` or `node:fs`. */
  rawWrite: boolean;
  /** Limits `rawWrite` to one folder, when an approval covers only that folder. */
  rawWriteFolder?: string;
  /** Its programs run unasked, so the wall must hide the protected paths from them and let them change nothing. */
  isReadingMode?: true;
  /** In that mode, a wall without masks may show the names in protected folders, so that the workspace can be listed. */
  showsProtectedNames?: true;
  /** Its programs and native code get no proxy, and cannot open a Unix socket either. */
  isOffline?: true;
  /** What the policy opens to it outside the workspace, as real paths. */
  folders?: OpenedFolders;
  net?: NetworkGrant;
  run: string[];
  native?: true;
  /** It may read the folders of `fontFolders`. */
  fonts?: true;
  /** What the policy opens to shell commands, if one of `run` is a shell. Only a kernel wall can hold them to it. */
  shell?: ShellGrant;
  /** The folder outside the workspace in which git keeps its repository. Its programs get that as they get `.git`. */
  gitFolder?: string;
  /** The names of the environment variables that it gets. */
  env: string[];
  /** The secrets for which it gets a placeholder. Absent if there are none, like every newer field. */
  boundSecrets?: BoundSecret[];
  call: string[];
  host: Capability[];
  /** The mounted server that the tool belongs to. */
  server?: string;
  /** What that server may reach. Without this, no wall confines it. */
  serverSandbox?: ServerSandbox;
}

/** Stored approvals hold a hash of the grants, so the optional fields are absent while they have their defaults. */
interface ShellGrant {
  /** `true` is the whole network, with no proxy. A list may hold "ask" too: see `shellHosts`. */
  network: boolean | "ask" | string[];
  ports?: number[];
  read: string[];
  write: string[];
  program?: "bash" | "powershell";
  env?: Record<string, string>;
}

export const NO_GRANTS: Grants = { access: "none", rawWrite: false, run: [], env: [], call: [], host: [] };

const SHELL = /(^|\/)(ba|da|z)?sh$/;

/** The shell of a READ or WRITE tool, which gets nothing of the policy's `sandbox.shell`. */
const BARE_SHELL: ShellGrant = { network: false, read: [], write: [] };

/** What a tool's classification and permissions come to under a policy, which opens `folders` to it. */
export function grantsOf(
  manifest: Manifest,
  policy: Pick<PolicySettings, "network" | "secrets" | "sandbox">,
  folders?: OpenedFolders,
): Grants {
  const { name, classification, permissions, preview, mounted } = manifest;
  if (mounted) {
    const { server, place, sandbox } = mounted;
    return { ...NO_GRANTS, server: `${server} (${place})`, ...sandbox && { serverSandbox: sandbox } };
  }
  const access = ({
    READ: "read",
    WRITE: "write",
    DESTRUCTIVE: "remove",
    EXTERNAL: permissions.workspace ?? "none",
  } as const)[classification];
  const declared = permissions.env ?? [];
  const hasShell = permissions.run?.some((program) => SHELL.test(program));
  // A shell's commands cannot declare what they need. A bare name has always needed that, so it is not enough for them.
  const secrets = (forTool(policy.secrets, name) ?? []).filter((secret) =>
    declared.includes(variableOf(secret)) || (hasShell && typeof secret !== "string")
  );
  const plain = secrets.filter((secret) => !isBound(secret)).map(variableOf);
  const env = [...declared.filter((one) => plain.includes(one)), ...plain.filter((one) => !declared.includes(one))];
  const rawWrite = !preview && (access === "write" || access === "remove");
  const isOffline = reliesOnWall(manifest);
  const wanted = isOffline ? BARE_SHELL : shellGrant(policy.sandbox.shell, secrets.map(variableOf));
  const shell: ShellGrant = usesPowerShell() ? { ...wanted, program: "powershell" } : wanted;
  return {
    access,
    rawWrite,
    ...isOffline && { isOffline, ...classification === "READ" && { isReadingMode: true } },
    ...folders && folderGrant(folders, rawWrite),
    net: networkGrant(permissions.net ?? [], policy.network),
    run: [...permissions.run ?? []],
    ...permissions.native && { native: true },
    ...permissions.fonts && { fonts: true },
    shell: hasShell ? shell : undefined,
    env,
    ...secrets.some(isBound) && { boundSecrets: secrets.filter(isBound) },
    call: [...permissions.call ?? []],
    host: [...permissions.host ?? []],
  };
}

/** A tool that cannot write the workspace by itself can only read these folders too. */
function folderGrant({ read, write }: OpenedFolders, mayWrite: boolean): Pick<Grants, "folders"> {
  if (read.length + write.length === 0) return {};
  return { folders: mayWrite ? { read, write } : { read: [...read, ...write], write: [] } };
}

/** The folders outside the workspace that a process can write. */
export function writableOutside({ shell, folders }: Grants): string[] {
  return [...shell?.write ?? [], ...folders?.write ?? []];
}

/** `secrets` are the tool's own variables. They win over the policy's plain values, which are for every command. */
function shellGrant(settings: PolicySettings["sandbox"]["shell"], secrets: string[]): ShellGrant {
  const { network, ports, read, write, program } = settings;
  const variables = Object.entries(settings.env).filter(([name]) => !secrets.includes(name));
  return {
    network,
    read,
    write,
    ...ports.length > 0 && { ports },
    ...program !== "sh" && { program },
    ...variables.length > 0 && { env: Object.fromEntries(variables) },
  };
}

/** Whether the process gets the host's network, unless a wall holds it to the proxy. */
export function sharesNetwork({ net, shell }: Grants): boolean {
  return net !== undefined || shell?.network === true;
}

/** The grants in words, for a person who has to decide. */
export function grantsInWords(grants: Grants, workspace: string): string[] {
  const { access, rawWrite, folders, net, run, native, shell, gitFolder, env, boundSecrets = [], call, host } = grants;
  const { server, serverSandbox } = grants;
  if (serverSandbox) return sandboxInWords(serverSandbox, workspace);
  if (server) return [`do whatever the server ${server} can: it runs outside the sandbox`];
  const hosts = net?.allow === "public" ? ["any public host", ...net.opened] : net?.allow ?? [];
  const { listed, asks } = shellHosts(shell?.network);
  const words = [
    accessInWords(access, rawWrite, workspace),
    folders?.read.length && `read files in ${folders.read.join(", ")}`,
    folders?.write.length && `${accessInWords(access, true, folders.write.join(", "))}, with no undo`,
    grants.fonts && "read the installed fonts",
    hosts.length > 0 && `connect to ${hosts.join(", ")}`,
    run.length > 0 && `run ${run.join(", ")}`,
    native && "load native code, which is confined as a program is",
    shell?.program && `run its commands with ${shell.program}`,
    shell?.env && `set ${Object.keys(shell.env).join(", ")} for its commands`,
    net && bypassesFlags(grants) && "let its programs connect to any host, unless the wall is bubblewrap",
    shell?.network === true && "let its programs connect to any host",
    listed.length > 0 && `let its programs connect to ${listed.join(", ")}`,
    asks && "let its programs connect to the hosts that you then approve",
    shell?.ports && `let its jobs serve port ${shell.ports.join(", port ")}`,
    shell && shell.read.length > 0 && `let its programs read ${shell.read.join(", ")}`,
    shell && shell.write.length > 0 && `let its programs write ${shell.write.join(", ")}`,
    gitFolder && `let its programs ${rawWrite ? "read and write" : "read"} the git repository in ${gitFolder}`,
    env.length > 0 && `read the variables ${env.join(", ")}`,
    ...boundSecrets.map(secretInWords),
    call.length > 0 && `call ${call.join(", ")}`,
    host.includes("vaults") && "list the vaults",
    host.includes("vaultSettings") && "read the vault's settings for new notes, templates and the trash",
    host.includes("script") && "run a script, each of whose calls is judged by the policy",
    host.includes("jobs") && "read and stop its caller's jobs",
    host.includes("undo") && "undo earlier changes",
    host.includes("open") && "open a URL, a workspace file or an application, which then runs outside the sandbox",
  ].filter((phrase): phrase is string => Boolean(phrase));
  return words.length > 0 ? words : ["nothing beyond its own cache folder"];
}

/** What `wall` leaves open to the programs of a tool with these grants, in sentences. */
export function gapsFor(
  grants: Grants,
  wall: { isKernel: boolean; masksPaths: boolean; gaps: readonly string[] },
): string[] {
  const { boundSecrets, isReadingMode, showsProtectedNames } = grants;
  if (!bypassesFlags(grants)) return [];
  if (wall.masksPaths) return [...wall.gaps];
  if (wall.isKernel && isReadingMode) {
    return showsProtectedNames ? ["Under Landlock, its programs can list the names in protected folders."] : [];
  }
  if (wall.isKernel || !boundSecrets) return [...wall.gaps];
  const names = boundSecrets.map(({ env }) => env).join(", ");
  return [...wall.gaps, `So they can also find the value of ${names} in toolcrib's environment, and send it anywhere.`];
}

/** The classes that a confined server's grants enforce, its main one first. */
export function classesOfSandbox({ workspace, net, write }: ServerSandbox): Classification[] {
  const writes = workspace === "write" || write.length > 0;
  if (net !== true && net.length === 0) return [writes ? "DESTRUCTIVE" : "READ"];
  return writes ? ["DESTRUCTIVE", "EXTERNAL"] : ["EXTERNAL", "READ"];
}

export function sandboxInWords(
  { workspace: access, net, read, write, code = [], secrets = [] }: ServerSandbox,
  workspace: string,
) {
  const readable = [...access === "read" ? [workspace] : [], ...read];
  const writable = [...access === "write" ? [workspace] : [], ...write];
  const hosts = net === true ? ["any host"] : net.map((host) => host === "*" ? "any public host" : host);
  return [
    readable.length > 0 && `read files in ${readable.join(", ")}`,
    writable.length > 0 && `read, write, move and delete files in ${writable.join(", ")}, with no undo`,
    hosts.length > 0 && `connect to ${hosts.join(", ")}`,
    code.length > 0 && `read its own code in ${code.join(", ")}`,
    ...secrets.map(secretInWords),
    "keep files in its own home folder",
  ].filter((phrase): phrase is string => Boolean(phrase));
}

function secretInWords({ env, hosts }: BoundSecret): string {
  return `have ${env} sent to ${hosts.join(", ")}, without seeing it`;
}

function accessInWords(access: FileAccess, rawWrite: boolean, workspace: string): string | undefined {
  if (access === "none") return undefined;
  if (access === "read") return `read files in ${workspace}`;
  if (!rawWrite) return `read files in ${workspace}, and make the changes shown`;
  return `${access === "write" ? "read and write" : "read, write, move and delete"} files in ${workspace}`;
}
