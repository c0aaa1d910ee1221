// The Landlock wall; see landlock(7) and seccomp(2). The host calls `probe`, and the first step of each process calls
// `enterLandlock`. Every such start loads this file, so it imports as little as it can.
import { realPathOf } from "../../core/files/disk.ts";
import {
  addressOf,
  cString,
  entriesOf,
  type Libc,
  must,
  O_NOFOLLOW,
  O_PATH,
  openLibc,
  withFirstStep,
} from "./first_step.ts";
import { type CallRules, landlockFilter, SYSTEM_CALLS } from "./seccomp.ts";
import type { Command, Probed, WallSpec } from "./wall_spec.ts";

/** What the host tells the first step. */
interface Rules extends CallRules {
  read: string[];
  listed: string[];
  write: string[];
}

/** The first version that can keep a file from being truncated. */
const OLDEST_VERSION = 3;
/** The first version that can keep signals and abstract sockets within the sandbox. */
const SCOPED_VERSION = 6;

const DEVICES = ["null", "zero", "full", "random", "urandom"].map((name) => `/dev/${name}`);

const CREATE_RULESET = 444;
const ADD_RULE = 445;
const RESTRICT_SELF = 446;

const PR_SET_SECCOMP = 22;
const SECCOMP_MODE_FILTER = 2n;
const PR_CAPBSET_DROP = 24;
const PR_SET_NO_NEW_PRIVS = 38;
const O_CLOEXEC = 0o2000000;

// Landlock's access rights.
const EXECUTE = 1n << 0n;
const WRITE_FILE = 1n << 1n;
const READ_FILE = 1n << 2n;
const READ_DIR = 1n << 3n;
const MAKE_CHAR = 1n << 6n;
const MAKE_BLOCK = 1n << 11n;
const TRUNCATE = 1n << 14n;
const ALL_RIGHTS = (1n << 15n) - 1n;
const FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE;
const SCOPE_SOCKETS_AND_SIGNALS = 3n;
const RULE_PATH_BENEATH = 1;

/** Where libraries learn about the processors, the memory and the kernel's version. */
const SYSTEM_FACTS = [
  ...["/sys/devices/system/cpu", "/sys/fs/cgroup"],
  ...["cpuinfo", "stat", "meminfo", "loadavg", "sys/kernel/osrelease"].map((name) => `/proc/${name}`),
];

export function probe(): Probed {
  if (!SYSTEM_CALLS) return { unavailable: `it is not supported on ${Deno.build.arch}` };
  const version = landlockVersion();
  if (version < 1) return { unavailable: "the kernel does not offer it" };
  if (version < OLDEST_VERSION) return { unavailable: "it needs Linux 6.2 or later" };
  return { wrap: (command, getSpec) => wrap(command, getSpec()) };
}

function wrap(command: Command, spec: WallSpec): Command {
  const { system, read, write, cwd, network, startsPrograms, reading } = spec;
  const hasAllOfProc = startsPrograms && !reading;
  const rules: Rules = {
    read: [...system, ...read, hasAllOfProc ? "/proc" : "/proc/self", ...SYSTEM_FACTS],
    listed: spec.listed,
    write: [...write, ...DEVICES],
    network,
    isOffline: spec.isOffline,
    setsAttributes: reading ? reading.setsAttributes === true : startsPrograms || write.includes(cwd),
    onlyReads: reading !== undefined && !reading.setsAttributes,
  };
  if (!reading) return withFirstStep(command, spec, "landlock", [JSON.stringify(rules)]);
  // A folder must be known by its real path, to be recognised as one that holds something hidden.
  rules.read = rules.read.flatMap((path) => path === "/proc/self" ? path : realPathOf(path) ?? []);
  // Each hidden path is an argument of its own, since the kernel limits the length of one.
  const hidden = [...spec.hidden, ...reading.hiddenFolders.map((folder) => `${folder}/`)];
  return withFirstStep(command, spec, "landlock", [JSON.stringify(rules), ...hidden]);
}

/** Below 1 if there is no Landlock. */
function landlockVersion(): number {
  try {
    const libc = openLibc();
    const version = libc.symbols.syscall(BigInt(CREATE_RULESET), 0n, 0n, 1n, 0n);
    libc.close();
    return Number(version);
  } catch {
    return 0;
  }
}

/** Confines this process for good. */
export function enterLandlock(libc: Libc, [json, ...hidden]: string[]): void {
  const rules: Rules = JSON.parse(json);
  must(libc.prctl(PR_SET_NO_NEW_PRIVS, 1n, 0n, 0n, 0n), "give up new privileges");
  // Only root has capabilities to drop. For other users these calls fail, which does no harm.
  for (let capability = 0n; capability < 64n; capability++) libc.prctl(PR_CAPBSET_DROP, capability, 0n, 0n, 0n);
  restrictFiles(libc, rules, hidden);
  restrictSystemCalls(libc, rules);
}

/** `hidden` are exceptions within `read`. One that ends in a slash is a folder whose names are hidden too. */
function restrictFiles(libc: Libc, { read, listed, write }: Rules, hidden: string[]): void {
  const syscall = (number: number, a: number | bigint, b: number, c = 0n) =>
    Number(libc.syscall(BigInt(number), BigInt(a), BigInt(b), c, 0n));
  const canScope = landlockVersion() >= SCOPED_VERSION;
  const handled = new BigUint64Array(canScope ? [ALL_RIGHTS, 0n, SCOPE_SOCKETS_AND_SIGNALS] : [ALL_RIGHTS]);
  const ruleset = must(syscall(CREATE_RULESET, addressOf(handled), handled.byteLength), "create a ruleset");
  const addRule = (fd: number, rights: bigint) =>
    syscall(ADD_RULE, ruleset, RULE_PATH_BENEATH, addressOf(new BigUint64Array([rights, BigInt(fd)])));
  const allow = (path: string, rights: bigint, entry?: BufferSource) => {
    // A rule for what a link leads to could open a hidden file, or one outside the workspace.
    const fd = libc.open(entry ?? cString(path), O_PATH | O_CLOEXEC | (entry ? O_NOFOLLOW : 0));
    if (fd < 0) return;
    // A rule for a file is refused if it names a right that only folders have.
    if (addRule(fd, rights) < 0) must(addRule(fd, rights & FILE_RIGHTS), `allow ${path}`);
    libc.close(fd);
  };
  const closed = new Set(hidden);
  const above = foldersAbove(hidden);
  // The right to list a folder holds for all the folders beneath it.
  const unlisted = foldersAbove(hidden.filter((path) => path.endsWith("/")));
  // A rule cannot take away from the rule for a folder above. So a hidden path's siblings get rules, and not its parent.
  const allowReading = (path: string, entry?: BufferSource) => {
    if (closed.has(path)) return;
    if (!above.has(path)) return allow(path, EXECUTE | READ_FILE | READ_DIR, entry);
    if (!unlisted.has(path)) allow(path, READ_DIR, entry);
    for (const child of entriesOf(libc, path) ?? []) {
      allowReading(`${path === "/" ? "" : path}/${child.name}`, child.path);
    }
  };
  for (const path of read) allowReading(path);
  for (const path of listed) if (!unlisted.has(path)) allow(path, READ_DIR);
  for (const path of write) allow(path, ALL_RIGHTS & ~(MAKE_CHAR | MAKE_BLOCK));
  must(syscall(RESTRICT_SELF, ruleset, 0), "enforce the ruleset");
}

function foldersAbove(paths: string[]): Set<string> {
  return new Set(paths.flatMap((path) => Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index) || "/")));
}

/** Closes with seccomp what Landlock leaves open. */
function restrictSystemCalls(libc: Libc, rules: Rules): void {
  const filter = landlockFilter(rules);
  // An instruction takes two words.
  const program = new BigUint64Array([BigInt(filter.length / 2), addressOf(filter)]);
  must(libc.prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, addressOf(program), 0n, 0n), "filter system calls");
}
