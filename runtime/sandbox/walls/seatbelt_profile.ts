// The Seatbelt profile of a process, in Apple's profile language. It is a pure function of its rules. A later rule wins
// over an earlier one for the same operation, and a rule for one operation wins over one with a `*`.
import { dirname } from "node:path/posix";
import { ToolError } from "../../core/result.ts";
import { modeAt, type Mounts } from "./mounts.ts";
import type { WallSpec } from "./wall_spec.ts";

/** All paths are real ones, since the kernel resolves links before it looks at a rule. */
export interface Rules
  extends Pick<WallSpec, "listed" | "cwd" | "network" | "proxyPort" | "startsPrograms" | "isOffline"> {
  mounts: Mounts;
}

export interface Profile {
  text: string;
  /** `NAME=path`. The text names a path only by its parameter, so no path can be read as a rule. */
  parameters: string[];
}

/** macOS allows a command line of 1 MB with its environment, which Deno's flags must share. */
const MOST_CHARACTERS = 400_000;

const READ = "file-read* file-map-executable file-clone";
/** A hard link gives a file a second path, to which its rules would not apply. */
const WRITE = "file-write* file-link";
const USE_SOCKET = "network-bind network-inbound network-outbound";

/** Facts about the machine. None tells of another process, whose environment may hold secrets. */
const KERNEL_FACTS =
  `argmax boottime hostname maxfiles maxfilesperproc maxproc ngroups osproductversion osrelease ostype
  osvariant_status osversion secure_kernel usrstack64 version`.split(/\s+/).map((name) => `kern.${name}`);

const each = (filter: string, values: string[]) => values.map((value) => `(${filter} "${value}")`).join(" ");

const ALWAYS = [
  "(version 1)",
  "(deny default)",
  // The default does not cover these.
  "(deny process-info* file-map-executable file-clone file-link)",
  "(allow process-exec)",
  "(allow process-info* signal (target same-sandbox))",
  `(allow sysctl-read ${each("sysctl-name", [...KERNEL_FACTS, "vm.loadavg", "sysctl.proc_cputype"])})`,
  `(allow sysctl-read ${each("sysctl-name-prefix", ["hw.", "machdep.cpu."])})`,
  // This service looks up users and groups. No other is open: through some, a program could start an unconfined one.
  '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
  // The loader reads the root folder.
  `(allow file-read* ${each("literal", ["/", "/dev/random", "/dev/urandom"])})`,
  `(allow file-read* file-write-data file-ioctl ${each("literal", ["/dev/null", "/dev/zero"])} (subpath "/dev/fd"))`,
];

const FOR_PROGRAMS = [
  "(allow process-fork)",
  // Python's multiprocessing needs semaphores, and the compilers ask where the temporary folder is.
  "(allow ipc-posix-sem)",
  '(allow mach-lookup (global-name "com.apple.bsd.dirhelper"))',
];

const WHOLE_NETWORK = [
  '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
  '(allow network-bind network-inbound (local ip "*:*"))',
  "(allow system-socket)",
  '(allow sysctl-read (sysctl-name-prefix "net.routetable."))',
  `(allow mach-lookup ${
    each("global-name", [
      "com.apple.SystemConfiguration.DNSConfiguration",
      "com.apple.SystemConfiguration.configd",
      "com.apple.networkd",
      // It checks certificates, and fetches addresses that they name. So it is a way out, and not for the proxy's clients.
      "com.apple.trustd.agent",
    ])
  })`,
];

export function profileOf(rules: Rules): Profile {
  const names = new Map<string, string>();
  const parameter = (path: string) => {
    if (!names.has(path)) names.set(path, `P${names.size}`);
    return `(param "${names.get(path)}")`;
  };
  const text = [
    ...ALWAYS,
    ...rules.startsPrograms ? FOR_PROGRAMS : [],
    ...networkRules(rules),
    ...fileRules(rules, parameter),
  ].join("\n");
  const parameters = Array.from(names, ([path, name]) => `${name}=${path}`);
  if (text.length + parameters.join().length <= MOST_CHARACTERS) return { text, parameters };
  throw new ToolError(
    "The workspace has too many protected files for Seatbelt to hide. Name their folders in the policy's protect.",
    "LIMIT",
  );
}

function networkRules({ network, proxyPort }: Rules): string[] {
  if (network) return WHOLE_NETWORK;
  return proxyPort === undefined ? [] : [`(allow network-outbound (remote tcp "localhost:${proxyPort}"))`];
}

function fileRules(rules: Rules, parameter: (path: string) => string): string[] {
  const { mounts, listed, cwd, startsPrograms, isOffline } = rules;
  const change = startsPrograms && !isOffline ? `${WRITE} ${USE_SOCKET}` : WRITE;
  const lines = listed.map((path) =>
    `(allow file-read* (require-all (subpath ${parameter(path)}) (vnode-type DIRECTORY)))`
  );
  for (const [path, mode] of [...mounts].sort(([a], [b]) => a.length - b.length)) {
    const beneath = `(subpath ${parameter(path)})`;
    if (mode === "write") lines.push(`(allow ${READ} ${change} ${beneath})`);
    else if (mode === "hide") lines.push(`(deny ${READ} ${change} ${beneath})`);
    else lines.push(`(allow ${READ} ${beneath})`, `(deny ${change} ${beneath})`);
  }
  // A rule stays with a path and not with its file. So a folder above a protected path must not move, or be cloned whole.
  for (const path of foldersAboveMounts(mounts)) {
    lines.push(`(deny file-write-unlink file-clone (literal ${parameter(path)}))`);
  }
  // `getcwd` opens the current folder, and resolving a path looks at each folder and link on the way.
  return [...lines, `(allow file-read* (literal ${parameter(cwd)}))`, "(allow file-read-metadata)"];
}

/** The writable mounts themselves, and the granted folders above any mount. */
function foldersAboveMounts(mounts: Mounts): Set<string> {
  const folders = new Set<string>();
  for (const [path, mode] of mounts) {
    if (mode === "write") folders.add(path);
    for (let folder = dirname(path); folder !== "/" && modeAt(mounts, folder); folder = dirname(folder)) {
      folders.add(folder);
    }
  }
  return folders;
}
